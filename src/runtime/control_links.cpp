#include "runtime/control_links.hpp"

#include <algorithm>

namespace limber::runtime {

void ControlLinks::adopt(std::unique_ptr<wire::Link> link) {
  const std::uint64_t id = ++last_id_;
  const Answer answer = [this, id](const wire::Reply& reply) {
    if (const auto found = links_.find(id); found != links_.end()) {
      found->second->send(wire::encode_reply(reply));
    }
  };
  const auto on_frame = [this, answer](std::string_view frame) {
    if (const auto request = wire::decode_request(frame)) {
      on_request_(*request, answer);
    } else {
      answer(request.error());
    }
  };
  (links_[id] = std::move(link))
      ->start(
          {.on_frame = on_frame, .on_closed = [this, id](const std::string& /*why*/) { links_.erase(id); }});
}

bool ControlLinks::has_unsent() const {
  return std::ranges::any_of(links_, [](const auto& entry) { return entry.second->unsent_bytes() > 0; });
}

}  // namespace limber::runtime
