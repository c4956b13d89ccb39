#pragma once

#include <functional>
#include <map>
#include <memory>

#include "wire/codec.hpp"
#include "wire/link.hpp"

namespace limber::runtime {

/// The connections of other commands, such as `limber status`.
class ControlLinks {
 public:
  /// May be called later, also when the asker has gone.
  using Answer = std::function<void(const wire::Reply&)>;

  explicit ControlLinks(std::function<void(const wire::Request&, Answer)> on_request)
      : on_request_(std::move(on_request)) {}

  void adopt(std::unique_ptr<wire::Link> link);
  bool has_unsent() const;

 private:
  std::function<void(const wire::Request&, Answer)> on_request_;
  std::map<std::uint64_t, std::unique_ptr<wire::Link>> links_;
  std::uint64_t last_id_ = 0;
};

}  // namespace limber::runtime
