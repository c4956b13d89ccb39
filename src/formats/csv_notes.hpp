#pragma once

#include "model/items.hpp"

// Rows that spreadsheets have for their readers, and that would run as tasks. Only plain cases are told: such
// a row also leaves a cell blank that every other row fills.
namespace limber::formats {

/// The first row begins with a blank cell, holds no number, and has text above a column of numbers.
bool begins_with_units(const Table& table);

/// The last row begins with a word such as "Total".
bool ends_with_total(const Table& table);

}  // namespace limber::formats
