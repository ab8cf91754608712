#pragma once

/// \file
/// `DataRegion`, which maps data to the device for the length of a scope.

#include <exception>
#include <millrace/mapping/queries.hpp>
#include <millrace/runtime/token.hpp>

namespace millrace {

/// Keeps data on the device, with everything that its mappers reach, until the region ends.
///
/// The host data must stay alive, and the region must end before `Kokkos::finalize`. An unnamed
/// region would end at once, so compilers warn about one.
class DataRegion {
 public:
  /// Maps the data, and returns when it is on the device.
  /// \throws Error, or a class derived from it, and has then changed nothing.
  template <clause... Clauses>
  [[nodiscard]] explicit DataRegion(const Executor& exec, const Clauses&... clauses)
      : DataRegion(exec, {detail::clause_of(clauses)...}, detail::Wait::yes) {}

  /// Returns as soon as the device addresses are known. Chunked loops wait for the data themselves.
  /// Call `wait` before other kernels use the data or the host changes it.
  template <clause... Clauses>
  [[nodiscard]] DataRegion(const Executor& exec, NoWait /*tag*/, const Clauses&... clauses)
      : DataRegion(exec, {detail::clause_of(clauses)...}, detail::Wait::no) {}

  DataRegion(DataRegion&&) noexcept = default;
  DataRegion& operator=(DataRegion&&) = delete;

  /// Ends the region, unless it is closed. Data that cannot be copied back is still released, and
  /// the destructor then throws, or prints the error if another exception is in flight.
  ~DataRegion() noexcept(false);

  void wait() { arrival_.wait(); }

  /// Ends the region early.
  /// \throws Error, or a class derived from it, and the region is then still open.
  void close();
  /// Ends the region without waiting. The host may use the data after waiting for the token.
  [[nodiscard]] Token close(NoWait /*tag*/);

  /// Works like `millrace::device`, and also knows the section that the region maps of a pointer.
  template <class Named = void, class Data>
    requires std::is_object_v<std::remove_reference_t<Data>>
  [[nodiscard]] auto device(Data&& data) const {
    return detail::device_form_of(exec_.context(), scope_.get(),
                                  detail::query_clause<Named>(std::forward<Data>(data)));
  }

 private:
  DataRegion(Executor exec, std::vector<detail::Clause> clauses, detail::Wait wait);

  Executor exec_;
  detail::ScopeHandle scope_;
  Token arrival_;
  int exceptions_ = std::uncaught_exceptions();
};

}  // namespace millrace
