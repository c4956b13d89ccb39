#include "worker/outbox.hpp"

#include "wire/codec.hpp"

namespace limber::worker {
namespace {

constexpr Bytes kPiece = 256 * kKiB;

}  // namespace

void Outbox::send(Report report, std::shared_ptr<const TaskOutput> output) {
  if (std::holds_alternative<report::Heartbeat>(report)) {
    link_.send(wire::encode_report(report));
    return;
  }
  waiting_.push_back({.report = std::move(report), .output = std::move(output)});
  resume();
}

void Outbox::resume() {
  while (!waiting_.empty() && link_.unsent_bytes() < kPiece) {
    Waiting& next = waiting_.front();
    const Bytes total = next.output ? next.output->sizes().size() : 0;
    if (next.output_sent < total) {
      const wire::OutputPiece piece{.total = total, .data = next.output->read(next.output_sent, kPiece)};
      next.output_sent += std::ssize(piece.data);
      link_.send(wire::encode_output(piece));
    } else {
      link_.send(wire::encode_report(next.report));
      waiting_.pop_front();
    }
  }
}

}  // namespace limber::worker
