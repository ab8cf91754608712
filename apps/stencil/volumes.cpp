// Maps the input, the result and the scratch volume, from files or from anonymous memory.
#include "stencil/volumes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/field/host_memory_check.hpp"
#include "common/io/throw_error.hpp"

namespace millrace::stencil {

Volumes::Volumes(const Settings& settings) : format_{.shape = settings.size} {
  if (!settings.input.empty()) {
    const apps::NpyArray array = apps::parse_npy(
        mappings_.emplace_back(apps::MappedFile::read(settings.input)).bytes(), settings.input);
    format_ = array.format;
    problem_.input = array.data.data();
    if (format_.shape.size() != 3) {
      apps::throw_error("{}: the shape ({}) is not that of a 3D volume", settings.input.string(),
                        fmt::join(format_.shape, ", "));
    }
  }
  problem_.scalar = format_.scalar;
  problem_.steps = settings.steps;
  std::ranges::copy(format_.shape, problem_.extents.begin());
  if (!format_.fortran_order) std::ranges::reverse(problem_.extents);

  const std::size_t bytes = format_.data_bytes();
  const bool on_disk = !settings.output.empty();
  const bool needs_scratch = settings.steps > 1;
  const std::array needed{true, settings.input.empty(), needs_scratch, settings.compare};
  if (!on_disk) {
    apps::require_memory(static_cast<double>(bytes * std::ranges::count(needed, true)),
                         "the volumes need", "with --output they lie on disk");
  }
  // An output file that is never committed is deleted at once, but its mapping stays usable.
  const auto volume = [&] {
    return keep(on_disk ? apps::OutputFile(settings.output).map(bytes)
                        : apps::MappedFile::anonymous(bytes));
  };

  if (on_disk) {
    const std::string header = apps::npy_header(format_);
    std::byte* file = keep(output_.emplace(settings.output).map(header.size() + bytes));
    problem_.result = std::ranges::copy(std::as_bytes(std::span(header)), file).out;
  } else {
    problem_.result = volume();
  }
  if (needs_scratch) problem_.scratch = volume();
  if (settings.input.empty()) {
    std::byte* field = volume();
    make_field(reinterpret_cast<double*>(field), problem_.extents);
    problem_.input = field;
  }
  plain_problem_ = problem_;
  if (settings.compare) plain_problem_.result = volume();
}

void Volumes::commit() {
  if (output_) output_->commit();
}

std::byte* Volumes::keep(apps::MappedFile mapping) {
  return mappings_.emplace_back(std::move(mapping)).bytes().data();
}

}  // namespace millrace::stencil
