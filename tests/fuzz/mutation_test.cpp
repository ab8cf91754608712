// Tests that the apps' file readers survive randomly damaged copies of valid files.
#include <fmt/format.h>

#include <exception>
#include <stdexcept>

#include "fuzz/readers.hpp"
#include "support/random.hpp"

namespace millrace::test {
namespace {

void mutate(std::string& file, Random& random) {
  const Index place = random.between(0, std::ssize(file));
  const Index length = random.between(0, 8);
  switch (random.between(0, 4)) {
    case 0:
      file.replace(place, 1, 1, static_cast<char>(random.between(0, 255)));
      break;
    case 1:
      file.erase(place, random.one_in(4) ? file.size() : length);
      break;
    case 2:
      file.insert(place, file.substr(random.between(0, std::ssize(file)), 4 * length));
      break;
    case 3:
      file.replace(place, 1, 1, static_cast<char>('0' + length));
      break;
    default:
      file.replace(place, length % 3,
                   random.pick({"\n", "\r", " ", "%", "#", ",", "-1", "nan", "1e308", "1e999",
                                "2147483647", "4294967296", "9223372036854775807"}));
  }
}

/// Throws at the first fault.
void try_mutants(const FuzzedReader& reader, int mutants) {
  for (const std::string& seed : reader.seeds) {
    if (!reader.read(seed)) throw std::logic_error("a valid file was refused: " + seed);
  }
  int accepted = 0;
  for (int number = 0; number < mutants; ++number) {
    Random random(number);
    std::string file = reader.seeds[number % reader.seeds.size()];
    for (Index left = random.between(1, 3); left > 0; --left) mutate(file, random);
    // With no spare byte at the end, AddressSanitizer sees a read past it.
    const std::vector<char> bytes(file.begin(), file.end());
    try {
      accepted += reader.read({bytes.data(), bytes.size()}) ? 1 : 0;
    } catch (const std::exception& error) {
      throw std::logic_error(fmt::format("{} mutant {}: {}", reader.name, number, error.what()));
    }
  }
  fmt::print("{}: {} of {} mutants were accepted\n", reader.name, accepted, mutants);
}

}  // namespace
}  // namespace millrace::test

int main() {
  using namespace millrace::test;
  for (const FuzzedReader& reader : fuzzed_readers()) {
    // The regular expressions for a .npy header take milliseconds under the sanitizers.
    try_mutants(reader, seeds(reader.name == "npy" ? 300 : 10000));
  }
  return 0;
}
