#pragma once

/// \file
/// The interface between windows and the engine.
///
/// The engine cannot look inside a lambda, so it copies the loop body while a `WindowVisitor` is
/// active. The copy constructor of each window reports a `WindowUse` to the visitor, and gets back
/// a `Binding`, which points the copy at a chunk's buffer.

#include <cstddef>
#include <cstdint>
#include <millrace/core/direction.hpp>
#include <millrace/loops/detail/window/window_spec.hpp>
#include <millrace/runtime/detail/redirect.hpp>
#include <millrace/runtime/detail/view_allocation.hpp>
#include <optional>
#include <utility>

namespace millrace::detail {

inline constexpr int most_branch_free_rank = 3;

/// The record of a window's first access out of bounds. A dummy element follows it in memory, and
/// such accesses go there.
struct alignas(16) BoundsFault {
  int raised;
  /// Nonzero if a loop has changed elements that it declared read-only.
  std::uint64_t checksum;
  Index index[max_rank];  // NOLINT(modernize-avoid-c-arrays): device code fills it.
  /// The record of `Indexing::branch_free`. One store fills it, so threads cannot mix their
  /// indices.
  struct {
    int index[most_branch_free_rank];  // NOLINT(modernize-avoid-c-arrays)
    int raised;
  } narrow;
};
static_assert(offsetof(BoundsFault, narrow) % 16 == 0);

/// The result of deferred bounds checks. Its top bit is set once an index was outside its window.
/// It is an enum so that the compiler knows that no array aliases it.
enum class OutOfBoundsFlag : std::uint32_t { outside = 1U << 31U };

/// A set of the write-only windows of one body, with a bit for each.
enum class AssignedWindows : std::uint32_t {};

/// A deferred check of an index can be hoisted out of the inner loop if the index is within this
/// distance of the loop's own.
inline constexpr std::uint32_t edge_margin = 4;

/// The memory that a window refers to during one chunk.
struct Binding {
  /// The indices that the body may use.
  Box box = Box::none();
  /// For a periodic dimension, the number of indices from the array's start that follow its last
  /// index in the buffer.
  Indices wrapped = {};
  /// The element at the corner of `box`.
  std::byte* data = nullptr;
  /// The strides in bytes.
  Indices strides = {};
  /// One `WrittenFlag` for each element, laid out like the elements, or null if writes are not
  /// tracked.
  std::byte* write_mask = nullptr;
  BoundsFault* fault = nullptr;
  /// The window's bit, if it has one. An assignment sets it in a launch with deferred checks.
  AssignedWindows tag = {};
  /// If this is set, the window refers to this whole array from now on, and the other fields are
  /// ignored.
  const WindowSpec* spec = nullptr;
};

/// The part of a scratch array in which all host elements have the same value: none, the elements
/// that the loop touches apart from its halo, or the whole array.
enum class Uniform : std::uint8_t { nowhere, within_halo, everywhere };

/// How one loop uses one window. All copies of a window have equal uses.
struct WindowUse {
  /// Null for a window without an array.
  const WindowSpec* spec = nullptr;
  Direction direction = Direction::to;
  int rank = 0;
  std::size_t element_bytes = 1;
  std::size_t alignment = 1;
  /// The loop has an `only` clause that does not list the window's array.
  bool unlisted = false;
  /// `only` lists the window as `to`, although its type lets the body write.
  bool declared_read_only = false;
  /// The array stays on the device whole, as scratch does that several passes of a chain share.
  bool kept_on_device = false;
  /// The loop writes all of this `from` window, and only elements that its other windows have
  /// finished reading. So the window needs no write mask, and shares no buffer with them.
  bool writes_behind_reads = false;
  /// The window's type lets the body assign elements but not read them.
  bool write_only = false;
  /// The array is scratch, and the user has promised not to read its host values.
  bool no_init = false;
  /// The body also reaches the array through a View or a pointer, so the array is used in place.
  bool aliased = false;
  /// If this is not 0, the window is a prediction of what a loop touches in a View, and each of its
  /// slots is filled with whole pages of this size.
  std::size_t page_bytes = 0;
  /// For scratch, the part that the device can fill with one value instead of uploading it.
  Uniform uniform = Uniform::nowhere;

  [[nodiscard]] bool is_bound() const { return spec != nullptr && !unlisted; }
  bool operator==(const WindowUse&) const = default;
};

/// Visits every window inside a functor. Loops use it to find windows and to point them at buffers.
class WindowVisitor {
 public:
  /// Returns the memory that the window's copy is to refer to, or null to leave the copy unchanged.
  virtual const Binding* visit(const WindowUse& use) = 0;
  /// Reports a millrace View. A visitor that launches the copy, and that holds the page lock,
  /// returns a binding.
  virtual std::optional<ViewBinding> visit_view(const ViewUse& /*use*/) { return std::nullopt; }
  /// Reports a millrace View of more than 2^31 elements that the library has not allocated.
  virtual void visit_large_plain_view() {}
  /// Reports a part of the copy, such as a window, that the search for captured addresses must
  /// skip.
  virtual void exclude_bytes(const void* /*object*/, std::size_t /*bytes*/) {}
  /// Reports an `Unshared`, through which the functor may write.
  virtual void visit_unshared() {}

  /// Copies `functor`, and visits the windows in the copy. Those windows own nothing, so kernels
  /// copy them without reference counting, and `functor` must outlive them.
  template <class Functor>
  Functor copy(const Functor& functor) {
    const Activation activation(this);
    return Functor(functor);
  }

  /// The visitor that is copying a functor on this thread, or null.
  static WindowVisitor* active() { return current; }

 protected:
  ~WindowVisitor() = default;

 private:
  struct Activation {
    explicit Activation(WindowVisitor* visitor) : previous(std::exchange(current, visitor)) {}
    Activation(const Activation&) = delete;
    Activation& operator=(const Activation&) = delete;
    ~Activation() { current = previous; }
    WindowVisitor* previous;
  };

  static inline thread_local WindowVisitor* current = nullptr;
};

}  // namespace millrace::detail
