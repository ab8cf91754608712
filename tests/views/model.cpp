// Chooses the operations of the model test, and checks the Views after each.
#include "views/model.hpp"

#include <array>
#include <optional>

#include "views/model_loops.hpp"
#include "views/own_device.hpp"

namespace millrace::test::view_model {
namespace {

using Paged = View<Value**, Kokkos::LayoutStride, Space::memory_space>;
using Host = Kokkos::View<Value**, Kokkos::LayoutStride, Kokkos::HostSpace>;
using OnDevice = Operands<View, Space::memory_space>;
using OnHost = Operands<Kokkos::View, Kokkos::HostSpace>;
using Range = std::pair<Index, Index>;
using Part = std::array<Range, 2>;

enum class Form : std::uint8_t { flat, plain, sum, prefix, teams, grid };

void require(bool holds, const std::string& otherwise) {
  if (!holds) throw std::logic_error(otherwise);
}

template <class V>
V part_of(const V& view, const Part& part) {
  return V(view, part[0], part[1]);
}

Part whole(const Host& view) { return {Range(0, view.extent(0)), Range(0, view.extent(1))}; }

Index length(const Range& range) { return range.second - range.first; }

/// Cuts both parts to the extents that they have in common.
void match(Part& a, Part& b) {
  for (const int d : {0, 1}) {
    const Index common = std::min(length(a[d]), length(b[d]));
    a[d].second = a[d].first + common;
    b[d].second = b[d].first + common;
  }
}

template <class Action>
void for_all(const Part& part, const Action& action) {
  for (Index i = 0; i < length(part[0]); ++i) {
    for (Index j = 0; j < length(part[1]); ++j) action(i, j);
  }
}

void fill(const Host& view, Value value) {
  for_all(whole(view), [&](Index i, Index j) { view(i, j) = value; });
}

/// Copies the elements whose indices both Views have.
void copy(const Host& to, const Host& from) {
  Part a = whole(to);
  Part b = whole(from);
  match(a, b);
  for_all(a, [&](Index i, Index j) { to(i, j) = from(i, j); });
}

struct Array {
  Paged view;
  Host model;
  std::optional<Loan<Paged::plain_type>> loan;
  /// A result of `view()`, or a View at `data()`.
  Paged::plain_type exposed;
};

class Run {
 public:
  Run(const ModelOptions& options, ModelCoverage& coverage)
      : options_(options), coverage_(&coverage), random_(options.seed) {}

  void run() {
    for (Array& array : arrays_) allocate(array);
    for (step_ = 0; step_ < options_.steps; ++step_) {
      const auto seed = static_cast<std::uint64_t>(random_.between(0, Index{1} << 40U));
      if (options_.faults != nullptr) fail_at_each_call(seed);
      attempt(seed);
      // A check copies every array, and so ends what a discard has begun.
      if (random_.one_in(3)) check_values();
      check_budget();
    }
    check_values();
  }

  [[nodiscard]] std::string place() const {
    return "seed " + std::to_string(options_.seed) + ", step " + std::to_string(step_) + " (" +
           operation_ + "): ";
  }

 private:
  void fail_at_each_call(std::uint64_t seed) {
    FaultState& faults = *options_.faults;
    bool was_reached = true;
    // A streamed loop makes hundreds of calls, of which the later ones are sampled.
    for (Index point = 0; was_reached; point += point < 12 ? 1 : random_.between(1, point)) {
      faults.failing_call = faults.calls + point;
      attempt(seed);
      was_reached = faults.calls > std::exchange(faults.failing_call, -1);
      check_values();
      require(faults.undrained == 0, "a queue was left with work");
      for (Array& array : arrays_) {
        if (array.model(0, 0) >= unspecified) upload(array);
      }
      random_ = Random(seed + point);
    }
  }

  /// Each operation changes the model only after the library's call has returned.
  void attempt(std::uint64_t seed) {
    random_ = Random(seed);
    try {
      operate();
    } catch (const AllocationError&) {
      require(options_.faults != nullptr || needs_room_, "an allocation failed");
      ++coverage_->failures;
    } catch (const MemoryLimitError&) {
      require(needs_room_, "a limit was too small");
    } catch (const DeviceError&) {
      if (options_.faults == nullptr) throw;
      ++coverage_->failures;
    }
    needs_room_ = false;
  }

  Array& any_array() { return arrays_[random_.between(0, std::ssize(arrays_) - 1)]; }

  void operate() {
    Array& array = any_array();
    switch (random_.between(0, 23)) {
      case 0:
        return allocate(array);
      case 1:
        return resize_or_realloc(array);
      case 2:
        return copy_part(array, any_array());
      case 3:
        return upload(array);
      case 4:
        return lend_or_return(array);
      case 5:
        return random_.one_in(3) ? expose(array) : write_through_plain_view(array);
      case 6:
        return change_budget();
      case 7:
        return take_room();
      case 8:
        return discard_part(array);
      case 9:
      case 10:
        discard_part(array);
        [[fallthrough]];
      default:
        return loop(array, any_array());
    }
  }

  Kokkos::LayoutStride random_layout() {
    const Index bytes = random_.one_in(10) ? 600 : random_.between(pages(6), pages(28));
    const Index elements = bytes / static_cast<Index>(sizeof(Value));
    const Index line =
        std::min(elements / 8, random_.pick<Index>({4, 32, 37}) * (on_host ? 1 : 16));
    const Index lines = elements / line;
    return random_.one_in(6) != prefers_left_ ? Kokkos::LayoutStride(line, 1, lines, line)
                                              : Kokkos::LayoutStride(lines, line, line, 1);
  }

  /// All of an array, a contiguous slab, or a box with gaps.
  Part random_part(const Host& view) {
    Part part = whole(view);
    for (const int d : {0, 1}) {
      if (!random_.one_in(view.stride(d) == 1 ? 8 : 3)) continue;
      const Index most = length(part[d]) / 3;
      part[d] = {random_.between(0, most), part[d].second - random_.between(0, most)};
    }
    return part;
  }

  /// Also frees the old array, before or after that.
  void allocate(Array& array) {
    operation_ = "allocate";
    if (options_.faults == nullptr && random_.one_in(2)) array = {};
    const Kokkos::LayoutStride layout = random_layout();
    const std::string label = "array " + std::to_string(&array - arrays_.data());
    array = {Paged(label, layout), Host(label, layout), {}, {}};
    if (!random_.one_in(4)) upload(array);
  }

  void resize_or_realloc(Array& array) {
    const bool keeps = random_.one_in(2);
    operation_ = keeps ? "resize" : "realloc";
    const Kokkos::LayoutStride layout = random_layout();
    const Host model("model", layout);
    if (keeps) {
      millrace::resize(array.view, layout);
      copy(model, array.model);
    } else {
      millrace::realloc(array.view, layout);
    }
    array = {array.view, model, {}, {}};
  }

  void upload(Array& array) {
    operation_ = "upload";
    const Value salt = random_.between(0, 9999);
    const Host values("values", array.model.layout());
    for_all(whole(values), [&](Index i, Index j) { values(i, j) = mix(salt + i, 77 * j); });
    millrace::deep_copy(array.view, values);
    array.model = values;
  }

  void copy_part(const Array& to, const Array& from) {
    operation_ = "copy";
    Part a = random_part(to.model);
    if (&to == &from) {
      millrace::deep_copy(Space(), part_of(to.view, a), Value{7});
      return fill(part_of(to.model, a), 7);
    }
    Part b = random_part(from.model);
    match(a, b);
    millrace::deep_copy(part_of(to.view, a), part_of(from.view, b));
    copy(part_of(to.model, a), part_of(from.model, b));
  }

  void lend_or_return(Array& array) {
    operation_ = "lend";
    for (Array& other : arrays_) other.loan.reset();
    array.loan = lend(array.view);
    write_through_plain_view(array);
    if (!random_.one_in(3)) array.loan.reset();
  }

  void expose(Array& array) {
    operation_ = "expose";
    array.exposed = random_.one_in(2) ? array.view.view()
                                      : Paged::plain_type(array.view.data(), array.view.layout());
    write_through_plain_view(array);
  }

  void write_through_plain_view(const Array& array) {
    const Paged::plain_type plain = array.loan ? array.loan->view() : array.exposed;
    if (!plain.is_allocated()) return;
    const Part part = random_part(array.model);
    const Value value = random_.between(0, 9999);
    Kokkos::deep_copy(Space(), part_of(plain, part), value);
    fill(part_of(array.model, part), value);
  }

  void discard_part(const Array& array) {
    operation_ = "discard";
    const Part part = random_part(array.model);
    const Paged view = part_of(array.view, part);
    discard(view);
    if (view.span_is_contiguous()) fill(part_of(array.model, part), unspecified);
  }

  void change_budget() {
    operation_ = "budget";
    needs_room_ = !options_.is_alone;
    const bool has_loans = std::ranges::any_of(arrays_, [](auto& a) { return a.loan.has_value(); });
    may_exceed_budget_ = may_exceed_budget_ || has_loans;
    const std::size_t before = device_budget();
    try {
      set_device_budget(pages(random_.pick<Index>({12, 24, 33, 48, 64, 200})));
    } catch (const Error&) {
      require(!options_.is_alone || device_budget() == before, "a refused budget was set");
      throw;
    }
    may_exceed_budget_ = has_loans;
  }

  /// A region or a loop on host data, for whose device memory pages must spill.
  void take_room() {
    operation_ = "take room";
    needs_room_ = !options_.is_alone || may_exceed_budget_ ||
                  std::ranges::any_of(arrays_, [](auto& a) { return a.loan.has_value(); });
    const std::vector<double> in = ramp(pages(2) / 8);
    std::vector<double> out(in.size());
    const Executor exec = staged(0, pages(2));
    std::optional<DataRegion> region;
    if (random_.one_in(2)) region.emplace(exec, to(in));
    parallel_for_chunked(exec, std::ssize(in), twice(in, out));
    require(is_twice(in, out), "a loop on windows is wrong");
    check_budget();
  }

  Rule random_rule() {
    Rule rule;
    rule.components = random_.pick<Index>({1, 1, 1, 2, 3});
    rule.write.stride = random_.pick<Index>({1, 1, 1, -1, 2, -3});
    rule.write.first = rule.write.stride < 0 ? -1 : 0;
    rule.read = rule.write;
    if (random_.one_in(4)) rule.read.stride = random_.pick<Index>({1, -1, 2});
    if (random_.one_in(8)) rule.read.divisor = 2;
    for (Walk* walk : {&rule.read, &rule.write}) {
      if (random_.one_in(8)) walk->first = random_.between(0, pages(1));
    }
    rule.write.is_indirect = random_.one_in(3);
    rule.read.is_indirect = random_.one_in(5);
    rule.reach = random_.pick<Index>({0, 0, 1, 2, 40});
    rule.is_periodic = random_.one_in(3);
    rule.is_transposed = random_.one_in(2);
    rule.how = random_.pick(
        {Write::all, Write::all, Write::update, Write::some, Write::atomic, Write::none});
    rule.run = random_.pick<Index>({pages(1) / 128, pages(1) / 32, pages(1) / 7});
    rule.salt = random_.between(0, 9999);
    return rule;
  }

  /// Positions that equal the iteration until the rule's jump. They differ from each other, unless
  /// the rule allows repeats.
  Kokkos::View<double*, Kokkos::HostSpace> random_places(const Rule& rule) {
    const Index n = rule.iterations;
    const Kokkos::View<double*, Kokkos::HostSpace> places("places", n);
    const bool may_repeat = rule.how == Write::atomic || !rule.write.is_indirect;
    const Index kind = random_.between(0, may_repeat ? 4 : 1);
    const Index rest = n - rule.jump;
    const Index distance = random_.between(1, random_.pick<Index>({n / 50, n / 2}) + 1);
    for (Index i = 0; i < n; ++i) {
      Index p = i;
      if (i >= rule.jump) {
        if (kind == 0) p = rule.jump + ((i - rule.jump + distance) % rest);
        if (kind == 1) p = n - 1 - (i - rule.jump);
        if (kind == 2) p = wrap(i - distance, n);
        if (kind == 3 || (kind == 4 && (i - rule.jump) % 97 == 0)) p = random_.between(0, n - 1);
      }
      places(i) = static_cast<double>(p);
    }
    return places;
  }

  void loop(const Array& out, const Array& in) {
    const Form form = random_.pick({Form::flat, Form::flat, Form::flat, Form::plain, Form::sum,
                                    Form::prefix, Form::teams, Form::grid, Form::grid});
    operation_ = "loop of form " + std::to_string(static_cast<int>(form));
    Rule rule = random_rule();
    Part to = random_part(out.model);
    Part from = random_part(in.model);
    if (&out == &in) separate_reads_from_writes(rule, to, from);
    if (form == Form::grid) match(to, from);
    OnHost host{part_of(out.model, to), part_of(in.model, from), {}, {}, rule};
    OnDevice device{part_of(out.view, to), part_of(in.view, from), {}, {}, rule};
    rule.iterations =
        static_cast<Index>(host.out.size()) / rule.components / std::abs(rule.write.stride);
    if (rule.iterations < 2) return;
    if (form != Form::grid && (rule.read.is_indirect || rule.write.is_indirect)) {
      rule.jump = random_.one_in(8) ? 1 : random_.between(rule.iterations / 2, rule.iterations - 1);
      host.places = random_places(rule);
      host.addresses = decltype(host.addresses)("addresses", 2);
      const View<double*> places("places", rule.iterations);
      millrace::deep_copy(places, host.places);
      device.places = places;
      device.addresses = decltype(device.addresses)("addresses", 2);
    }
    host.rule = device.rule = rule;

    const Executor exec = staged(random_.one_in(4) ? rule.iterations / 23 : 0);
    Value result = 0;
    try {
      result = launch(exec, form, device);
    } catch (const DeviceError&) {
      fill(host.out, unspecified);
      throw;
    }
    const Value expected = run_serially(form, host);
    require(expected >= unspecified || result == expected, "the loop's result is wrong");
    ++coverage_->loops;
    if (exec.statistics().bytes_to_device + exec.statistics().bytes_from_device == 0) return;
    ++coverage_->streamed;
    if (rule.jump > 0 && rule.write.is_indirect && has_strayed(device, out)) ++coverage_->strayed;
  }

  /// In one array, a loop reads one half and writes the other, or reads just what it writes.
  void separate_reads_from_writes(Rule& rule, Part& to, Part& from) {
    from = to;
    if (random_.one_in(2)) {
      const int d = length(to[0]) > length(to[1]) ? 0 : 1;
      to[d].second = from[d].first = to[d].first + (length(to[d]) / 2);
      if (random_.one_in(2)) std::swap(to, from);
    } else {
      rule.read = rule.write;
      rule.reach = 0;
      if (rule.how == Write::atomic) rule.how = Write::update;
    }
  }

  static Part grid_of(const Host& out, const Rule& rule) {
    Part grid = whole(out);
    if (rule.is_transposed) std::swap(grid[0], grid[1]);
    return grid;
  }

  static Value launch(const Executor& exec, Form form, const OnDevice& data) {
    const Rule& rule = data.rule;
    const Kokkos::RangePolicy<Kokkos::IndexType<Index>> range(0, rule.iterations);
    const int first = rule.is_transposed ? 1 : 0;
    const Kokkos::MDRangePolicy<Kokkos::Rank<2>> grid(
        {0, 0}, {data.out.extent_int(first), data.out.extent_int(1 - first)});
    const auto league = static_cast<int>((rule.iterations / rule.run) + 1);
    Value result = 0;
    switch (form) {
      case Form::flat:
        parallel_for_chunked(exec, range, Flat<OnDevice>{data});
        break;
      case Form::plain:
        Kokkos::parallel_for(range, Flat<OnDevice>{data});
        break;
      case Form::sum:
        parallel_reduce_chunked(exec, range, Sum<OnDevice>{data}, result);
        break;
      case Form::prefix:
        parallel_scan_chunked(exec, range, Prefix<OnDevice>{data}, result);
        break;
      case Form::grid:
        parallel_for_chunked(exec, grid, Grid<OnDevice>{data});
        break;
      case Form::teams:
        parallel_for_chunked(exec, Kokkos::TeamPolicy<>(league, Kokkos::AUTO),
                             Teams<OnDevice>{data});
    }
    return result;
  }

  static Value run_serially(Form form, const OnHost& data) {
    Value sum = 0;
    if (form == Form::grid) {
      for_all(grid_of(data.out, data.rule), Grid<OnHost>{data});
    } else if (form == Form::prefix) {
      const Prefix<OnHost> body{data};
      for (Index i = 0; i < data.rule.iterations; ++i) body(i, sum, true);
    } else {
      for (Index i = 0; i < data.rule.iterations; ++i) sum += data.step(i);
    }
    return form == Form::sum || form == Form::prefix ? sum : 0;
  }

  /// Whether the loop wrote to a buffer before its jump, and to the array itself at the jump.
  static bool has_strayed(const OnDevice& data, const Array& out) {
    const auto seen = millrace::create_mirror(data.addresses);
    millrace::deep_copy(seen, data.addresses);
    const auto begin = reinterpret_cast<std::uintptr_t>(lend(out.view).data());
    const std::size_t bytes = out.view.span() * sizeof(Value);
    return seen(0) - begin >= bytes && seen(1) - begin < bytes;
  }

  void check_values() const {
    for (const Array& array : arrays_) {
      const Host values("values", array.model.layout());
      millrace::deep_copy(values, array.view);
      for_all(whole(values), [&](Index i, Index j) {
        if (array.model(i, j) >= unspecified || values(i, j) == array.model(i, j)) return;
        require(false, array.view.label() + " has " + std::to_string(values(i, j)) + " at (" +
                           std::to_string(i) + ", " + std::to_string(j) + "), and not " +
                           std::to_string(array.model(i, j)));
      });
    }
  }

  void check_budget() const {
    if (!options_.is_alone) return;
    const Report::Row total = report().total();
    require(may_exceed_budget_ || total.resident_bytes + total.present_bytes <= device_budget(),
            "the resident bytes exceed the budget");
    std::size_t bytes = 0;
    for (const Array& array : arrays_) bytes += array.view.span() * sizeof(Value);
    require(total.resident_bytes + total.spilled_bytes == bytes, "the report has other Views");
  }

  ModelOptions options_;
  ModelCoverage* coverage_;
  Random random_;
  bool prefers_left_ = random_.one_in(2);
  std::array<Array, 4> arrays_;
  int step_ = 0;
  std::string operation_;
  /// Whether loans or other threads may rightly leave this operation without room.
  bool needs_room_ = false;
  /// Pages that were lent when the budget was set have stayed on the device.
  bool may_exceed_budget_ = false;
};

}  // namespace
}  // namespace millrace::test::view_model

namespace millrace::test {

std::string run_view_model(const ModelOptions& options, ModelCoverage& coverage) {
  view_model::Run run(options, coverage);
  try {
    set_device_budget(pages(40));
    run.run();
  } catch (const std::exception& error) {
    return run.place() + error.what();
  }
  return "";
}

}  // namespace millrace::test
