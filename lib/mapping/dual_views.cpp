// Keeps the modification flags of a DualView correct when its host side is mapped or has a window.
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>
#include <millrace/runtime/detail/dual_views.hpp>
#include <millrace/runtime/detail/mapped_query.hpp>

namespace millrace::detail {
namespace {

[[noreturn]] void refuse_two_device_copies(const std::string& label) {
  throw ArgumentError(
      "the device side of " + named("DualView", label) +
      " was modified while it was mapped, so the device has two versions; give "
      "kernels region.device(dual_view), or update it with `to` after such a change");
}

}  // namespace

void use_host_side(const Storage& storage, bool writes) {
  DualFlags& flags = *storage.dual;
  if (flags.need_sync_host()) {
    if (is_mapped_anywhere(storage.array)) refuse_two_device_copies(storage.label);
    flags.sync_host();
  }
  if (writes) flags.modify_host();
}

void return_to_host_side(DualFlags& flags, const std::string& label) {
  if (flags.need_sync_host()) refuse_two_device_copies(label);
  flags.modify_host();
}

}  // namespace millrace::detail
