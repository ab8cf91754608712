// Starts and ends MPI, and makes all ranks leave together when one of them fails.
#include "common/mpi/mpi_session.hpp"

#include <chrono>
#include <numeric>
#include <stdexcept>
#ifdef MILLRACE_HAS_MPI
#include <millrace/mpi.hpp>
#endif

namespace millrace::apps {

MpiSession::MpiSession([[maybe_unused]] bool use_mpi) {
#ifdef MILLRACE_HAS_MPI
  if (!use_mpi) return;
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  solver_ranks_ = millrace::mpi::ranks_of(MPI_COMM_WORLD);
  app_ranks_ = millrace::mpi::ranks_of(MPI_COMM_WORLD);
  comm_ = app_ranks_.communicator();
#endif
}

MpiSession::~MpiSession() {
  solver_ranks_ = {};
  app_ranks_ = {};
#ifdef MILLRACE_HAS_MPI
  if (comm_ != nullptr) MPI_Finalize();
#endif
}

bool MpiSession::any(bool own) {
  if (comm_ == nullptr) return own;
  detail::AllreduceValue value{.largest = own ? 1.0 : 0.0};
  failure_ = comm_->find_failure(detail::FailureLevel::none, value);
  if (failure_) throw std::runtime_error("another rank has failed");
  return value.largest > 0;
}

std::string MpiSession::broadcast(std::string text) {
  text.resize(broadcast(text.size()));
  if (comm_ != nullptr) comm_->broadcast(0, std::as_writable_bytes(std::span(text)));
  return text;
}

double MpiSession::sum_on_node(double own) {
  check_errors();
  return comm_ != nullptr ? comm_->sum_on_node(own) : own;
}

std::vector<std::uint8_t> MpiSession::concatenate(std::vector<std::uint8_t> own) {
  if (comm_ == nullptr) return own;
  const std::vector<int> counts = gather(static_cast<int>(own.size()));
  std::vector<std::uint8_t> all(is_root() ? std::reduce(counts.begin(), counts.end()) : 0);
  check_errors();
  comm_->concatenate(std::as_bytes(std::span(own)), counts, std::as_writable_bytes(std::span(all)));
  return all;
}

int MpiSession::report_failure(bool is_secondary, const std::function<int()>& print_error) {
  if (comm_ == nullptr) return print_error();
  if (!failure_) {
    // The other ranks may be blocked inside a solver, where they would wait for this rank forever.
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
    const auto level = is_secondary ? detail::FailureLevel::low : detail::FailureLevel::high;
    detail::AllreduceValue unused;
    failure_ = comm_->find_failure(level, unused, [&] {
      if (std::chrono::steady_clock::now() > deadline) comm_->abort(print_error());
    });
  }
  const int failed_rank = failure_ ? failure_->rank : 0;
  int code = failed_rank == rank() ? print_error() : 0;
  comm_->broadcast(failed_rank, std::as_writable_bytes(std::span(&code, 1)));
  return code;
}

}  // namespace millrace::apps
