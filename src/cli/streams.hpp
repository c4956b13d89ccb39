#pragma once

#include <string_view>

#include "model/problem.hpp"

namespace limber::cli {

/// To standard output or standard error, unbuffered.
Result<> write_all(int descriptor, std::string_view text);

/// To standard error, whose failure leaves nobody to tell.
void tell(std::string_view text);

/// Whether the problem is only that the reader of a pipe has had enough.
bool is_closed_pipe(const Problem& problem);

}  // namespace limber::cli
