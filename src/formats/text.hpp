#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace limber::formats {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

bool is_blank(std::string_view text);
std::string_view trimmed(std::string_view text);

/// LF, except in text that has a CR and no LF.
char line_end_of(std::string_view text);
/// Without a byte-order mark, and with LF for each line end.
std::string with_plain_lines(std::string text);

/// `did you mean "dock"?`, or else `intro` and the first few of `known`.
std::string suggestion_or_list(std::string_view word, const std::vector<std::string>& known,
                               std::string_view intro);

}  // namespace limber::formats
