#include "runtime/worker_links.hpp"

#include <utility>

namespace limber::runtime {

void WorkerLinks::adopt(std::unique_ptr<wire::Link> link) {
  const LinkId id{++last_id_};
  Session& session = sessions_[id] = {.link = std::move(link)};
  session.link->start({.on_frame = [this, id](std::string_view frame) { receive(id, frame); },
                       .on_closed = [this, id](const std::string& /*why*/) { drop(id); }});
}

void WorkerLinks::send(LinkId id, const Order& order) {
  if (const auto found = sessions_.find(id); found != sessions_.end()) {
    found->second.link->send(wire::encode_order(order));
  }
}

void WorkerLinks::receive(LinkId id, std::string_view frame) {
  Upload& upload = sessions_.at(id).upload;
  auto message = wire::decode_from_worker(frame);
  if (!message) {
    drop(id);
    return;
  }
  if (const auto* piece = std::get_if<wire::OutputPiece>(&*message)) {
    if (!store(upload, *piece)) {
      drop(id);
    }
    return;
  }
  auto& report = std::get<Report>(*message);
  if (auto* finished = std::get_if<report::Finished>(&report)) {
    const Upload whole = std::exchange(upload, {});
    if (whole.received != whole.size || whole.size != finished->outcome.output.size()) {
      drop(id);
      return;
    }
    finished->outcome.output.offset = whole.offset;
  }
  on_event_(event::Heard{id, std::move(report)});
}

bool WorkerLinks::store(Upload& upload, const wire::OutputPiece& piece) {
  if (upload.size == 0) {
    upload = {.offset = output_.reserve(piece.total), .size = piece.total};
  }
  if (piece.total != upload.size || upload.received + std::ssize(piece.data) > upload.size) {
    return false;
  }
  const Result<> written = output_.write(upload.offset + upload.received, piece.data);
  upload.received += std::ssize(piece.data);
  if (!written) {
    on_unwritable_(written.error());
  }
  return true;
}

void WorkerLinks::drop(LinkId id) {
  close(id);
  on_event_(event::LinkClosed{id});
}

}  // namespace limber::runtime
