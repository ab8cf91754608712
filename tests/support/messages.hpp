#pragma once

#include <boost/test/unit_test.hpp>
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

}  // namespace millrace::test
