// libFuzzer's entry points for the file reader that MILLRACE_READER names. See scripts/fuzz.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <stdexcept>

#include "fuzz/readers.hpp"

namespace millrace::test {
namespace {

/// Returns the chosen reader, and writes its valid sample files into the working folder.
const FuzzedReader& start_fuzzing() {
  const char* name = std::getenv("MILLRACE_READER");  // NOLINT(concurrency-mt-unsafe)
  const auto& readers = fuzzed_readers();
  const auto reader = std::ranges::find(readers, name != nullptr ? name : "", &FuzzedReader::name);
  if (reader == readers.end()) throw std::invalid_argument("MILLRACE_READER names no reader");
  int number = 0;
  for (const std::string& seed : reader->seeds)
    std::ofstream("seed-" + std::to_string(number++)) << seed;
  return *reader;
}

const FuzzedReader* chosen_reader = nullptr;

}  // namespace
}  // namespace millrace::test

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(int*, char***) {
  millrace::test::chosen_reader = &millrace::test::start_fuzzing();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  millrace::test::chosen_reader->read({reinterpret_cast<const char*>(data), size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
