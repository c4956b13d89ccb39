#include "runtime/doorway.hpp"

#include "wire/machine.hpp"

namespace limber::runtime {

Result<std::unique_ptr<wire::Listener>> open_doorway(wire::EventLoop& loop, const store::JobFolder& folder,
                                                     const Reach& reach, wire::Listener::OnLink on_link) {
  const auto earlier = wire::read_ticket(folder.worker_ticket());
  const wire::Listener::Secrets secrets{.worker = earlier ? earlier->secret : wire::random_secret(),
                                        .control = wire::random_secret()};
  auto listener = wire::Listener::open(loop, reach, earlier ? earlier->port : 0, secrets, std::move(on_link));
  LIMBER_TRY(listener);

  wire::Ticket ticket{
      .coordinator_host = wire::host_name(), .addresses = reach.advertise, .port = (*listener)->port()};
  if (reach.listen == "0.0.0.0" || reach.listen == "::") {
    ticket.addresses.insert(ticket.addresses.begin(), reach.listen == "::" ? "::1" : "127.0.0.1");
    ticket.addresses.push_back(ticket.coordinator_host);
  } else {
    ticket.addresses.insert(ticket.addresses.begin(), reach.listen);
  }
  ticket.secret = secrets.worker;
  LIMBER_TRY(wire::write_ticket(folder.worker_ticket(), ticket));
  ticket.secret = secrets.control;
  LIMBER_TRY(wire::write_ticket(folder.control_ticket(), ticket));
  return listener;
}

}  // namespace limber::runtime
