#include "engine/pacer.hpp"

#include <algorithm>

namespace limber::engine {
namespace {

constexpr Duration kLeastGap = 5ms;
constexpr Duration kGapForEach = 100us;
/// The gap when there is no credit.
constexpr Duration kSlowGapForEach = 5ms;
/// A look at this many costs nothing.
constexpr std::int64_t kFew = 256;
/// Routine news is acted on only with credit for this many looks, which are kept for pressing news.
constexpr std::int64_t kLooksSaved = 8;

}  // namespace

void Pacer::on_news(News news) {
  has_routine_ = true;
  has_pressing_ = has_pressing_ || news >= News::kPressing;
  has_urgent_ = has_urgent_ || news == News::kUrgent;
  credit_ = std::min(credit_ + 1, kLooksSaved * std::max(cost_, kFew));
}

void Pacer::on_asked(std::int64_t size, Time now) {
  has_routine_ = has_pressing_ = has_urgent_ = false;
  asked_at_ = now;
  credit_ = std::max<std::int64_t>(credit_ - cost_, 0);
  size_ = size;
  cost_ = size > kFew ? size : 0;
}

Time Pacer::due_at() const {
  if (has_urgent_) {
    return asked_at_;
  }
  const Time soonest = asked_at_ + kLeastGap + size_ * (can_afford() ? kGapForEach : kSlowGapForEach);
  const bool is_wanted = has_pressing_ || (has_routine_ && credit_ >= kLooksSaved * cost_);
  return is_wanted ? soonest : std::max(soonest, wish_);
}

}  // namespace limber::engine
