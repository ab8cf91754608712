// Calls each of the apps' file readers on arbitrary bytes, and checks what it returns.
#include "fuzz/readers.hpp"

#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <span>
#include <stdexcept>

#include "common/checkpoint/format.hpp"
#include "common/io/mapped_file.hpp"
#include "common/io/npy.hpp"
#include "heat/checkpoint_state.hpp"
#include "heat/text_file.hpp"
#include "laplace/checkpoint_state.hpp"
#include "solve/matrix_file.hpp"

namespace millrace::test {
namespace {

/// Throws unless `holds`. The exception is no `runtime_error`, so it is not taken for a refusal.
void promise(bool holds, const char* what) {
  if (!holds) throw std::logic_error(std::string("a reader broke its promise of ") + what);
}

void promise_finite(std::span<const double> values) {
  promise(std::ranges::all_of(values, [](double v) { return std::isfinite(v); }), "finite values");
}

bool is_accepted(const std::string& name, const std::function<void()>& read) {
  try {
    read();
    return true;
  } catch (const std::runtime_error& error) {
    const std::string_view message = error.what();
    promise(message.starts_with(name), "the file's name in a message");
    promise(std::ranges::all_of(message, [](char c) { return c >= ' ' && c <= '~'; }),
            "a printable message");
    return false;
  }
}

/// A file that exists only in memory.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view bytes) : file_(memfd_create("fuzzed", 0)) {
    if (write(file_.descriptor(), bytes.data(), bytes.size()) != std::ssize(bytes)) {
      apps::throw_errno("cannot write a file in memory");
    }
  }

  [[nodiscard]] std::string path() const {
    return "/proc/self/fd/" + std::to_string(file_.descriptor());
  }

 private:
  apps::File file_;
};

std::string gzipped(std::string_view text) {
  const MemoryFile file("");
  gzFile stream = gzopen(file.path().c_str(), "wb");
  gzwrite(stream, text.data(), text.size());
  gzclose(stream);
  const apps::MappedFile mapping = apps::MappedFile::read(file.path());
  return {reinterpret_cast<const char*>(mapping.bytes().data()), mapping.bytes().size()};
}

void promise_matrix(const linear::Matrix& a) {
  promise(a.offsets.front() == 0 && a.offsets.back() == a.nonzeros(), "offsets that span it");
  promise_finite(a.values);
  for (Index row = 0; row < a.rows(); ++row) {
    promise(a.at(row, row) != 0, "a diagonal");
    int before = -1;
    for (int k = a.offsets[row]; k < a.offsets[row + 1]; before = a.columns[k++]) {
      promise(a.columns[k] > before && a.columns[k] < a.rows(), "ascending columns in range");
    }
  }
}

bool fuzz_matrix_market(std::string_view bytes) {
  const MemoryFile file(bytes);
  // Its ends fall into all kinds of lines.
  const std::size_t buffer_bytes = 64 + (bytes.size() % 64);
  return is_accepted(file.path(), [&] {
    promise_matrix(linear::read_matrix(linear::MarketFile(file.path(), buffer_bytes)));
  });
}

bool fuzz_npy(std::string_view bytes) {
  using apps::Scalar;
  return is_accepted("a.npy", [&] {
    const apps::NpyArray array =
        apps::parse_npy(std::as_bytes(std::span(bytes)), "a.npy",
                        {Scalar::float32, Scalar::float64, Scalar::complex128});
    auto size = static_cast<double>(array.format.scalar);
    for (const Index extent : array.format.shape) size *= static_cast<double>(extent);
    promise(size == static_cast<double>(array.data.size()), "data for the whole shape");
    promise(array.data.size() < bytes.size(), "data within the file");
  });
}

bool fuzz_heat(std::string_view bytes) {
  return is_accepted("a.dat", [&] {
    const heat::TextGrid grid(bytes, "a.dat");
    promise(grid.size().nx * grid.size().ny <= std::ssize(bytes),
            "a size that the file could fill");
    apps::Field2D plane(apps::LocalRows::whole(grid.size()));
    grid.copy_to(plane);
    promise_finite(plane.values());
  });
}

template <class State>
bool reads_checkpoint(std::string_view bytes, std::string_view app) {
  return is_accepted("a.ckpt", [&] {
    const auto header = apps::parse_checkpoint(std::as_bytes(std::span(bytes)), "a.ckpt", app);
    const double cells =
        (static_cast<double>(header.size.nx) + 2) * (static_cast<double>(header.size.ny) + 2);
    promise(static_cast<double>(bytes.size() - apps::encode_checkpoint(header).size()) == 8 * cells,
            "a value for each cell");
    promise(State::read({header.state, "a.ckpt"}).words().size() == header.state.size(),
            "a use for each word");
  });
}

/// Corrects the header's checksum, so that damage reaches the checks behind it.
std::string resealed(std::string_view bytes) {
  constexpr std::size_t preamble = 64;
  std::string file(bytes);
  if (file.size() < preamble) return file;
  std::uint64_t words = 0;
  std::memcpy(&words, &file[preamble - 8], 8);
  if (words >= (file.size() - preamble) / 8) return file;
  const std::size_t end = preamble + (8 * words);
  const std::uint64_t checksum = apps::checksum_of(std::as_bytes(std::span(file).first(end)));
  std::memcpy(&file[end], &checksum, 8);
  return file;
}

bool fuzz_checkpoint(std::string_view bytes) {
  const auto reads = [](std::string_view file) {
    return reads_checkpoint<heat::CheckpointState>(file, "heat") ||
           reads_checkpoint<laplace::CheckpointState>(file, "laplace");
  };
  return reads(bytes) || reads(resealed(bytes));
}

std::vector<std::string> checkpoint_seeds() {
  const auto file_of = [](const char* app, const auto& state) {
    return apps::encode_checkpoint({app, {1, 1}, 0, 0, state.words()}) +
           std::string(9 * sizeof(double), '\0');
  };
  laplace::CheckpointState solve;
  solve.bookmark.history = {{16, 2, 0.1}, {48, 1, 0.2}};
  solve.bookmark.beyond = {90, 1e-9, 0.3};
  return {file_of("heat", heat::CheckpointState{3, 10, 60, {5, 85}}), file_of("laplace", solve)};
}

std::vector<std::string> matrix_market_seeds() {
  const std::string banner = "%%MatrixMarket matrix ";
  const std::string general = banner +
                              "coordinate real general\n% note\n\n3 3 6\n3 3 1.5D+01\n1 3 -.5\n1 1 "
                              "+4\n2 2 1e308\n2 2 1\n3 1 2";
  return {general,
          gzipped(general),
          "\xEF\xBB\xBF" + banner +
              "Coordinate Integer Symmetric\r\n3 3 5\r\n1 1 2\r\n2 1 -1\r\n2 2 2\r\n2 3 "
              "1\r\n3\t3\t2\r\n",
          banner + "coordinate pattern general\r2 2 3\r1 1\r2 2 % note\r1 2\r",
          banner + "coordinate real skew-symmetric\n2 2 3\n1 1 1\n2 1 3\n2.0 2e0 1\n",
          banner + "array real general\n2 2\n4\n0\n-1\n3\n",
          banner + "array real symmetric\n3 3\n4\n1\n0\n4\n1\n4\n"};
}

std::string npy_of_zeros(const apps::ArrayFormat& format) {
  return apps::npy_header(format) + std::string(format.data_bytes(), '\0');
}

}  // namespace

const std::vector<FuzzedReader>& fuzzed_readers() {
  static const std::vector<FuzzedReader> readers{
      {"matrix-market", fuzz_matrix_market, matrix_market_seeds()},
      {"npy",
       fuzz_npy,
       {npy_of_zeros({.shape = {3}}), npy_of_zeros({apps::Scalar::float32, true, {2, 1, 2}}),
        npy_of_zeros({apps::Scalar::complex128, false, {0, 7}})}},
      {"checkpoint", fuzz_checkpoint, checkpoint_seeds()},
      {"heat",
       fuzz_heat,
       {"# 2 3\n20 20.5 2.1e1\n19 18 1.7D+01\n", "\xEF\xBB\xBF#2 2\r\n\r\n+1\t2 3 # note\r\n-.4"}}};
  return readers;
}

}  // namespace millrace::test
