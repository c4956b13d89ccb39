#pragma once

namespace limber {

/// Long thinking about a snapshot. It touches nothing but itself, so it may run on any thread, and it is
/// limited by steps, so it comes to the same result on each.
class Search {
 public:
  virtual ~Search() = default;

  virtual void run() = 0;
};

}  // namespace limber
