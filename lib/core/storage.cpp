// The special members of `Storage`, which are compiled once here to save compile time elsewhere.
#include <millrace/core/detail/storage.hpp>

namespace millrace::detail {

Storage::Storage() = default;
Storage::Storage(const Storage& other) = default;
Storage::Storage(Storage&& other) noexcept = default;
Storage& Storage::operator=(const Storage& other) = default;
Storage& Storage::operator=(Storage&& other) noexcept = default;
Storage::~Storage() = default;

}  // namespace millrace::detail
