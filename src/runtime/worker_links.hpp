#pragma once

#include <functional>
#include <map>
#include <memory>

#include "model/events.hpp"
#include "store/output_file.hpp"
#include "wire/codec.hpp"
#include "wire/link.hpp"

namespace limber::runtime {

/// The workers' connections: frames become events, and what tasks printed goes to the output file on the way.
class WorkerLinks {
 public:
  WorkerLinks(store::OutputFile& output, std::function<void(const Event&)> on_event,
              std::function<void(const Problem&)> on_unwritable)
      : output_(output), on_event_(std::move(on_event)), on_unwritable_(std::move(on_unwritable)) {}

  void adopt(std::unique_ptr<wire::Link> link);
  void send(LinkId id, const Order& order);
  void close(LinkId id) { sessions_.erase(id); }

 private:
  /// The output that precedes a result.
  struct Upload {
    Bytes offset = 0;
    Bytes size = 0;
    Bytes received = 0;
  };

  struct Session {
    std::unique_ptr<wire::Link> link;
    Upload upload;
  };

  void receive(LinkId id, std::string_view frame);
  bool store(Upload& upload, const wire::OutputPiece& piece);
  void drop(LinkId id);

  store::OutputFile& output_;
  std::function<void(const Event&)> on_event_;
  std::function<void(const Problem&)> on_unwritable_;
  std::map<LinkId, Session> sessions_;
  std::uint64_t last_id_ = 0;
};

}  // namespace limber::runtime
