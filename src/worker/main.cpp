#include "worker/command_line.hpp"

int main(int argc, char** argv) {
  return limber::worker::run_command_line(argc, argv);
}
