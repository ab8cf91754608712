// The apps' file readers behind one interface, for fuzzing.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace millrace::test {

/// One of the apps' file readers, for a fuzzer.
struct FuzzedReader {
  std::string_view name;
  /// Returns whether the bytes were accepted. It throws if they were refused without a message fit
  /// for a terminal, or if what was read breaks the reader's promises.
  bool (*read)(std::string_view bytes);
  /// Valid files.
  std::vector<std::string> seeds;
};

const std::vector<FuzzedReader>& fuzzed_readers();

}  // namespace millrace::test
