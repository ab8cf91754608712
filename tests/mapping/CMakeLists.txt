target_sources(millrace-tests PRIVATE builtin_test.cpp model_test.cpp refusal_test.cpp rules_test.cpp
                                      timing_test.cpp twin_test.cpp)
set(suites ${suites} rules builtin twins refusals timing model PARENT_SCOPE)
