// The members of `DataRegion`, and the queries whether an executor shares the host's memory.
#include <iostream>
#include <millrace/mapping/data_region.hpp>

namespace millrace {

DataRegion::DataRegion(Executor exec, std::vector<detail::Clause> clauses, detail::Wait wait)
    : exec_(std::move(exec)) {
  detail::wait_for_chains();
  arrival_ = detail::open_scope(exec_.context(), std::move(clauses), scope_, wait);
}

DataRegion::~DataRegion() noexcept(false) {
  try {
    detail::wait_for_chains();
    detail::end_scope(scope_);
  } catch (const std::exception& error) {
    if (std::uncaught_exceptions() <= exceptions_) throw;
    std::cerr << error.what() << '\n';
  }
}

void DataRegion::close() {
  detail::wait_for_chains();
  detail::close_scope(scope_, detail::Wait::yes).wait();
}

Token DataRegion::close(NoWait /*tag*/) {
  detail::wait_for_chains();
  return detail::close_scope(scope_, detail::Wait::no);
}

bool shares_memory(const Executor& exec) { return detail::shares_memory(exec.context()); }

void require_shared_memory(const Executor& exec) {
  if (shares_memory(exec)) return;
  const detail::AnyExecutionSpace& instance = exec.context().instance;
  throw ArgumentError("this code needs kernels that share the host's memory, but " +
                      (instance.on_host ? "its executor has Staging::always"
                                        : instance.name + std::string(" has memory of its own")) +
                      "; map the data, or run it on a host space without staging");
}

}  // namespace millrace
