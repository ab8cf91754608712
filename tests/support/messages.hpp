// Helps to check the messages of exceptions, and what is printed to standard error.
#pragma once

#include <boost/test/unit_test.hpp>
#include <iostream>
#include <sstream>
#include <string>

namespace millrace::test {

/// The message of the `Exception` that `action` throws.
template <class Exception, class Action>
std::string message_of(const Action& action) {
  try {
    action();
  } catch (const Exception& error) {
    return error.what();
  }
  return "nothing was thrown";
}

inline boost::test_tools::predicate_result mentions(const std::string& text,
                                                    const std::string& part) {
  boost::test_tools::predicate_result result(text.find(part) != std::string::npos);
  result.message() << "\n\"" << text << "\" should hold \"" << part << '"';
  return result;
}

/// Captures what is written to `std::cerr` during its lifetime.
struct CapturedStderr {
  std::ostringstream text;
  std::streambuf* before = std::cerr.rdbuf(text.rdbuf());

  ~CapturedStderr() { std::cerr.rdbuf(before); }
};

}  // namespace millrace::test
