#pragma once

#include <deque>
#include <memory>

#include "model/messages.hpp"
#include "wire/link.hpp"
#include "worker/capture.hpp"

namespace limber::worker {

/// Sends one connection's reports in order, each after its output, and no faster than the link takes them.
class Outbox {
 public:
  explicit Outbox(wire::Link& link) : link_(link) {}

  /// A heartbeat overtakes what is waiting. `output` is null if there is none.
  void send(Report report, std::shared_ptr<const TaskOutput> output);
  /// For when the link has written what it held.
  void resume();

 private:
  struct Waiting {
    Report report;
    std::shared_ptr<const TaskOutput> output;
    Bytes output_sent = 0;
  };

  wire::Link& link_;
  std::deque<Waiting> waiting_;
};

}  // namespace limber::worker
