#pragma once

#include <cstddef>
#include <cstdint>
#include <millrace/core/direction.hpp>
#include <millrace/pipeline/detail/declaration.hpp>
#include <utility>

namespace millrace::detail {

/// Where a window records its first access out of bounds. A dummy element follows it in memory.
struct alignas(16) Fault {
  int raised;
  /// Not zero if elements have changed that no window was declared to write.
  std::uint64_t fingerprint;
  Index index[max_rank];  // NOLINT(modernize-avoid-c-arrays): device code fills it.
};

/// Its top bit is set once an index was outside its window. No array can alias this type.
enum class Strayed : std::uint32_t { outside = 1U << 31U };

/// A set of the write-only windows of one body, with a bit for each.
enum class Assigned : std::uint32_t {};

/// How far an index may be from the loop's own, and still be watched for free.
inline constexpr std::uint32_t watch_margin = 4;

/// The memory that a window stands for during one chunk.
struct Binding {
  /// The indices that the body may use.
  Box box = Box::none();
  /// In a periodic dimension, so many indices from 0 follow the last one in memory.
  Indices wrapped = {};
  /// The element at the corner of `box`.
  std::byte* data = nullptr;
  /// In bytes.
  Indices strides = {};
  /// One byte for each element, laid out like them, or null if writes are not tracked.
  std::byte* marks = nullptr;
  Fault* fault = nullptr;
  /// The bit that an assignment sets in a watched launch, if any.
  Assigned tag = {};
  /// If set, the window stands for this array from now on, and the rest has no meaning.
  const Declaration* declaration = nullptr;
};

/// A part of what a window touches: none, all but its halo, or the whole of its array.
enum class Uniform : std::uint8_t { nowhere, within_halo, everywhere };

/// A window as its loop sees it. Copies of a window are the same use.
struct Use {
  /// Null for a window that stands for no array.
  const Declaration* declaration = nullptr;
  Direction direction = Direction::to;
  int rank = 0;
  std::size_t element_bytes = 1;
  std::size_t alignment = 1;
  /// `only` has left it out.
  bool unlisted = false;
  /// `only` has made it `to`, though its type lets the body write.
  bool trusted = false;
  /// It is scratch that several passes share, so its chain keeps all of it on the device.
  bool held = false;
  /// It is a `from` window whose loop writes all of it, and only what its other windows have left
  /// behind. So it needs no marks, and shares no buffer.
  bool trails = false;
  /// Its type lets the body assign elements, and nothing else.
  bool write_only = false;
  /// It is scratch whose host values the user has promised not to read.
  bool no_init = false;
  /// The body also reaches its array through a View or a pointer, so it is used where it is.
  bool aliased = false;
  /// For scratch, where the host's elements all have one value.
  Uniform uniform = Uniform::nowhere;

  [[nodiscard]] bool is_bound() const { return declaration != nullptr && !unlisted; }
  bool operator==(const Use&) const = default;
};

/// Meets every window inside a functor, which is how loops find windows and point them at buffers.
class Binder {
 public:
  /// Returns what the copy shall stand for, or null to leave it as it is.
  virtual const Binding* visit(const Use& use) = 0;
  /// Learns that the addresses in a part of the copy, such as a window, need no further care.
  virtual void accounts_for(const void* /*object*/, std::size_t /*bytes*/) {}
  /// Meets an `Unshared`, through which the functor may write.
  virtual void visit_unshared() {}

  /// A copy of `functor` whose windows were visited. They own nothing, so `functor` must outlive
  /// them, and kernels copy them for free.
  template <class Functor>
  Functor copy(const Functor& functor) {
    const Activation activation(this);
    return Functor(functor);
  }

  /// The binder that is copying a functor on this thread, if any.
  static Binder* active() { return current; }

 protected:
  ~Binder() = default;

 private:
  struct Activation {
    explicit Activation(Binder* binder) : previous(std::exchange(current, binder)) {}
    Activation(const Activation&) = delete;
    Activation& operator=(const Activation&) = delete;
    ~Activation() { current = previous; }
    Binder* previous;
  };

  static inline thread_local Binder* current = nullptr;
};

}  // namespace millrace::detail
