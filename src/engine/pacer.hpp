#pragma once

#include <cstdint>

#include "model/units.hpp"

namespace limber::engine {

/// When the policy is asked next. It looks at every worker and step: while they are few it is asked promptly
/// after any news, and when they are many, each look must be paid for by news.
class Pacer {
 public:
  enum class News {
    /// A task has ended and another has taken its place.
    kRoutine,
    kPressing,
    /// Not even a short gap is waited for.
    kUrgent,
  };

  void on_news(News news);
  /// The routine news so far has turned out to leave a slot empty.
  void press() { has_pressing_ = has_routine_; }
  /// `size` counts workers and steps.
  void on_asked(std::int64_t size, Time now);
  /// Replaces the earlier wish.
  void ask_again_at(Time when) { wish_ = when; }

  Time due_at() const;
  /// Whether a look out of turn is cheap enough.
  bool can_afford() const { return credit_ >= cost_; }

 private:
  bool has_routine_ = false;
  bool has_pressing_ = false;
  bool has_urgent_ = false;
  Time wish_ = kNever;
  Time asked_at_;
  std::int64_t size_ = 0;
  /// Of the next look, and what news has earned.
  std::int64_t cost_ = 0;
  std::int64_t credit_ = 0;
};

}  // namespace limber::engine
