// The kernels of `VectorSteps`. `W` is the value type of the hierarchy, and `T` that of the field.
#include "solvers/grid/multigrid/vector_steps.hpp"

#include "solvers/grid/multigrid/cell_loops.hpp"

namespace millrace::detail::grid {
namespace {

template <class W>
struct TypedVectors {
  PerAxis<Index> strides;
  W* rhs;
  const W* correction;
  W* direction;
};

template <class W>
struct SumRhs : TypedVectors<W> {
  KOKKOS_FORCEINLINE_FUNCTION Totals<1> operator()(int z, int y, Index x) const {
    return {{this->rhs[offset_at(this->strides, z, y, x)]}};
  }
};

template <class W>
struct ShiftRhs : TypedVectors<W> {
  W by;
  KOKKOS_FORCEINLINE_FUNCTION void operator()(int z, int y, Index x) const {
    this->rhs[offset_at(this->strides, z, y, x)] += by;
  }
};

/// With `Writes`, it returns the change twice. Otherwise it returns the new value.
template <class W, class T, bool HasDirection, bool Writes>
struct StepField : TypedVectors<W> {
  AnyCells field;
  FieldStep step;

  KOKKOS_FORCEINLINE_FUNCTION Totals<1, 1> operator()(int z, int y, Index x) const {
    const Index cell = offset_at(this->strides, z, y, x);
    W along = this->correction[cell];
    if constexpr (HasDirection) along += static_cast<W>(step.beta) * this->direction[cell];
    T& value = reinterpret_cast<T*>(field.address(z, y, 0))[x];
    const double next = value + ((step.length * along) + step.shift);
    if constexpr (!Writes) {
      return {{next, 0}};
    } else {
      if constexpr (HasDirection) this->direction[cell] = along;
      const double change = Kokkos::abs(static_cast<double>(static_cast<T>(next)) - value);
      value = static_cast<T>(next);
      return {{change, change}};
    }
  }
};

/// A field's value after a step without a direction.
template <class W, class T>
struct SteppedValue {
  StepField<W, T, false, false> step;
  KOKKOS_FORCEINLINE_FUNCTION T operator()(int z, int y, Index x) const {
    return static_cast<T>(step(z, y, x).values[0]);
  }
};

/// The form of a step that is fastest if its changes are not measured.
template <class W, class T>
auto unmeasured(const StepField<W, T, false, true>& body) {
  return StoreValue<T, SteppedValue<W, T>, 4>{
      reinterpret_cast<T*>(body.field.data),
      body.field.element_strides(),
      {{static_cast<const TypedVectors<W>&>(body), body.field, body.step}}};
}
template <class Body>
Body unmeasured(const Body& body) {
  return body;
}

struct SurveyArray {
  AnyCells array;
  KOKKOS_FORCEINLINE_FUNCTION Totals<1, 1> operator()(int z, int y, Index x) const {
    const double value = array(z, y, x);
    return {{value, Kokkos::abs(value)}};
  }
};

struct CombineArrays {
  AnyCells to;
  double kept;
  AnyCells from;
  double factor;
  double shift;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(int z, int y, Index x) const {
    const double value = (factor * from(z, y, x)) + (kept != 0 ? kept * to(z, y, x) : 0) + shift;
    if (to.is_float) {
      *reinterpret_cast<float*>(to.address(z, y, x)) = static_cast<float>(value);
    } else {
      *reinterpret_cast<double*>(to.address(z, y, x)) = value;
    }
  }
};

}  // namespace

struct VectorSteps::Impl {
  HostOrDevice where;
  Domain domain;
  const Hierarchy* hierarchy;

  // NOLINTBEGIN(modernize-use-nodiscard): some uses return nothing.
  template <class Use>
  auto with_vectors(const Use& use) const {
    const Hierarchy::Vectors v = hierarchy->vectors();
    const auto typed = [&]<class W>(W /*value*/) {
      return TypedVectors<W>{v.strides, static_cast<W*>(v.rhs), static_cast<W*>(v.correction),
                             static_cast<W*>(v.direction)};
    };
    return v.is_float ? use(typed(0.0F)) : use(typed(0.0));
  }

  template <bool Writes, class Use>
  auto with_step(const AnyCells& field, const FieldStep& step, const Use& use) const {
    return with_vectors([&]<class W>(const TypedVectors<W>& vectors) {
      const auto on = [&]<class T>(T /*value*/) {
        return vectors.direction != nullptr
                   ? use(StepField<W, T, true, Writes>{vectors, field, step})
                   : use(StepField<W, T, false, Writes>{vectors, field, step});
      };
      return field.is_float ? on(0.0F) : on(0.0);
    });
  }
  // NOLINTEND(modernize-use-nodiscard)

  template <class Body>
  void each(const char* label, const Body& body) const {
    for_cells(where, label, domain.unknowns(), body);
  }
  template <class Body>
  [[nodiscard]] auto reduce(const char* label, const Body& body) const {
    return reduce_cells(where, label, domain.unknowns(), body);
  }
};

VectorSteps::VectorSteps(const ExecutorContext& context, const Domain& domain,
                         const Hierarchy& hierarchy)
    : impl_(std::make_unique<Impl>(Impl{multigrid_space(context), domain, &hierarchy})) {}

VectorSteps::~VectorSteps() = default;

double VectorSteps::rhs_sum() const {
  const auto [sums] = impl_->with_vectors([&]<class W>(const TypedVectors<W>& vectors) {
    return impl_->reduce("millrace::mean", SumRhs<W>{vectors});
  });
  return sums[0];
}

void VectorSteps::shift_rhs(double by) const {
  impl_->with_vectors([&]<class W>(const TypedVectors<W>& vectors) {
    impl_->each("millrace::remove_mean", ShiftRhs<W>{vectors, static_cast<W>(by)});
  });
}

void VectorSteps::take_step(const AnyCells& field, const FieldStep& step) const {
  impl_->with_step<true>(
      field, step, [&](const auto& body) { impl_->each("millrace::correct", unmeasured(body)); });
}

VectorSteps::FieldStats VectorSteps::take_measured_step(const AnyCells& field,
                                                        const FieldStep& step) const {
  const auto [changes] = impl_->with_step<true>(
      field, step, [&](const auto& body) { return impl_->reduce("millrace::correct", body); });
  return {changes[0], changes[1]};
}

double VectorSteps::sum_after(const AnyCells& field, const FieldStep& step) const {
  const auto [sums] = impl_->with_step<false>(
      field, step, [&](const auto& body) { return impl_->reduce("millrace::mean", body); });
  return sums[0];
}

VectorSteps::FieldStats VectorSteps::stats_of(const AnyCells& array) const {
  const auto [found] = impl_->reduce("millrace::mean", SurveyArray{array});
  return {found[0], found[1]};
}

void VectorSteps::combine(const AnyCells& to, double kept, const AnyCells& from, double factor,
                          double shift) const {
  impl_->each("millrace::combine", CombineArrays{to, kept, from, factor, shift});
}

AnyCells VectorSteps::cells(void* array) const {
  const bool is_float = impl_->hierarchy->vectors().is_float;
  const Index bytes = is_float ? sizeof(float) : sizeof(double);
  const PerAxis<Index> strides = impl_->hierarchy->vectors().strides;
  return {static_cast<std::byte*>(array), {bytes * strides.z, bytes * strides.y, bytes}, is_float};
}

}  // namespace millrace::detail::grid
