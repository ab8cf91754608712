#include "common/memory.hpp"

#include <unistd.h>

#include "common/reject.hpp"

namespace millrace::apps {

void require_memory(double bytes, std::string_view who_needs, std::string_view advice) {
  const auto memory = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  if (bytes <= memory) return;
  reject("{} {:.4g} GiB of memory, but this machine has {:.4g} GiB{}{}", who_needs,
         bytes / (1U << 30U), memory / (1U << 30U), advice.empty() ? "" : "; ", advice);
}

}  // namespace millrace::apps
