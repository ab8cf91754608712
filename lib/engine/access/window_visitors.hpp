// The visitors that check, list and rebind the windows in a loop's body while it is copied.
#pragma once

#include <algorithm>
#include <millrace/loops/detail/launch/loop.hpp>
#include <span>
#include <vector>

#include "memory/page_lock.hpp"

namespace millrace::detail {

OffsetWidth offset_width_of(std::span<const ViewUse> views);

/// Decides whether a loop must stream. It allocates nothing, because every launch runs it.
class PlacementCheck final : public WindowVisitor {
 public:
  /// `executor` is null for the default options.
  PlacementCheck(const Loop& loop, const ExecutorContext* executor)
      : loop_(&loop),
        stages_on_host_(loop.kind().on_host && executor != nullptr &&
                        executor->options.staging == Staging::always) {}

  /// Adds a window of a loop that is about to run, and tells its DualView of any write.
  const Binding* visit(const WindowUse& use) override;
  std::optional<ViewBinding> visit_view(const ViewUse& use) override;
  void visit_large_plain_view() override { offset_width_ = OffsetWidth::wide; }
  /// Adds a window to which the loop's `only` has been applied already.
  /// \throws ArgumentError if the window does not suit the loop.
  void add(const WindowUse& use);

  [[nodiscard]] bool found_any() const { return found_any_; }
  /// One of the millrace Views in the body. Its allocation is null if there is none.
  [[nodiscard]] const ViewUse& any_view() const { return any_view_; }
  [[nodiscard]] bool must_stream() const { return must_stream_; }
  /// Whether the present table may hold some of the data, or some must be mapped for the loop.
  [[nodiscard]] bool needs_mapping() const { return needs_mapping_; }
  [[nodiscard]] OffsetWidth offset_width() const { return offset_width_; }

 private:
  const Loop* loop_;
  bool stages_on_host_;
  ViewUse any_view_;
  bool found_any_ = false;
  bool must_stream_ = false;
  bool needs_mapping_ = false;
  OffsetWidth offset_width_ = OffsetWidth::narrow;
};

/// Finds the width of the offsets into all millrace Views, whoever has allocated them.
class ViewWidth final : public WindowVisitor {
 public:
  const Binding* visit(const WindowUse& /*use*/) override { return nullptr; }
  std::optional<ViewBinding> visit_view(const ViewUse& use) override {
    width_ = std::max(width_, offset_width_of({&use, 1}));
    return std::nullopt;
  }
  void visit_large_plain_view() override { width_ = OffsetWidth::wide; }
  [[nodiscard]] OffsetWidth width() const { return width_; }

 private:
  OffsetWidth width_ = OffsetWidth::narrow;
};

/// Lists the distinct windows and millrace Views.
class WindowCollector final : public WindowVisitor {
 public:
  explicit WindowCollector(std::vector<WindowUse>& uses) : uses_(&uses) {}
  const Binding* visit(const WindowUse& use) override;
  std::optional<ViewBinding> visit_view(const ViewUse& use) override;
  void visit_unshared() override { found_unshared_ = true; }

  [[nodiscard]] const std::vector<ViewUse>& views() const { return views_; }
  /// For each View that was copied, its index in `views`.
  [[nodiscard]] const std::vector<int>& view_order() const { return view_order_; }
  [[nodiscard]] bool found_unshared() const { return found_unshared_; }

 private:
  std::vector<WindowUse>* uses_;
  std::vector<ViewUse> views_;
  std::vector<int> view_order_;
  bool found_unshared_ = false;
};

/// Leaves the windows and Views pointing where they do, so that the copy only sheds its reference
/// counts. From the first View on, it shares the page lock, so it must outlive the launch.
class NonOwningCopy final : public WindowVisitor {
 public:
  explicit NonOwningCopy(const Loop& loop) : is_callback_(loop.kind().is_callback) {}
  const Binding* visit(const WindowUse& /*use*/) override { return nullptr; }
  std::optional<ViewBinding> visit_view(const ViewUse& use) override;

 private:
  bool is_callback_;
  std::shared_lock<PageLock> hold_;
};

/// Points the windows at a chunk's buffers, or at the device's copies of their arrays.
class WindowRebinder final : public WindowVisitor {
 public:
  WindowRebinder(std::span<const WindowUse> uses, std::span<const Binding> bindings)
      : uses_(uses), bindings_(bindings) {}
  const Binding* visit(const WindowUse& use) override;

 private:
  std::span<const WindowUse> uses_;
  std::span<const Binding> bindings_;
};

}  // namespace millrace::detail
