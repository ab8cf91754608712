#pragma once

#include <memory>
#include <millrace/pipeline/detail/job.hpp>
#include <millrace/runtime/detail/calls.hpp>
#include <vector>

namespace millrace::detail {

/// Holds a loop's data in the device's table while it runs: it maps the objects that the body has
/// handles to, and finds the windows whose data is mapped. As a binder, it points both at the
/// device.
///
/// If it is destroyed unfinished, nothing is copied back.
class Lodging final : public Binder {
 public:
  enum class Purpose : std::uint8_t { run, plan };

  /// `job` has the loop's range and windows.
  Lodging(const Context& executor, const Job& job, Purpose purpose);

  const Binding* visit(const Use& use) override;

  /// Call it after the launch. It waits only if something must come back, or be freed.
  void finish();

 private:
  struct Release {
    void operator()(const Declaration* declaration) const { declaration->release(); }
  };
  struct Lodger {
    Use use;
    std::unique_ptr<const Declaration, Release> declaration;
  };

  void lodge(const Use& use, const StridedArray& array);

  ScopeHandle scope_;
  std::vector<Lodger> lodgers_;
  Binding binding_;
};

}  // namespace millrace::detail
