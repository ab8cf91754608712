#pragma once

#include <exception>
#include <millrace/mapping/queries.hpp>
#include <millrace/runtime/token.hpp>

namespace millrace {

/// Holds data on the device for a scope, with all that its mappers reach.
///
/// The host data must stay alive, and the region must end before `Kokkos::finalize`. Without a
/// name it would end at once, so compilers warn of that.
class DataRegion {
 public:
  /// Returns when the data is there.
  /// \throws Error, or a class derived from it, and has then changed nothing.
  template <clause... Clauses>
  [[nodiscard]] explicit DataRegion(const Executor& exec, const Clauses&... clauses)
      : DataRegion(exec, {detail::clause_of(clauses)...}, detail::Wait::yes) {}

  /// Returns when the addresses are known. Chunked loops wait for the data by themselves. Before
  /// other kernels use it, or the host changes it, call `wait`.
  template <clause... Clauses>
  [[nodiscard]] DataRegion(const Executor& exec, NoWait /*tag*/, const Clauses&... clauses)
      : DataRegion(exec, {detail::clause_of(clauses)...}, detail::Wait::no) {}

  DataRegion(DataRegion&&) noexcept = default;
  DataRegion& operator=(DataRegion&&) = delete;

  /// Ends the region, unless it is closed. What cannot be copied back is released all the same, and
  /// then it throws; while another exception is under way, it prints the error.
  ~DataRegion() noexcept(false);

  void wait() { arrival_.wait(); }

  /// Ends the region early.
  /// \throws Error, or a class derived from it, and the region is then still open.
  void close();
  /// The host may use the data after the wait.
  [[nodiscard]] Token close(NoWait /*tag*/);

  /// As `millrace::device`. It also knows the section that the region has of a pointer.
  template <class Named = void, class Data>
    requires std::is_object_v<std::remove_reference_t<Data>>
  [[nodiscard]] auto device(Data&& data) const {
    return detail::device_form_of(exec_.context(), scope_.get(),
                                  detail::to_ask_about<Named>(std::forward<Data>(data)));
  }

 private:
  DataRegion(Executor exec, std::vector<detail::Clause> clauses, detail::Wait wait);

  Executor exec_;
  detail::ScopeHandle scope_;
  Token arrival_;
  int exceptions_ = std::uncaught_exceptions();
};

}  // namespace millrace
