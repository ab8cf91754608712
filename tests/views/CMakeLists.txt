# The tests of millrace Views, which are part of millrace-tests.
target_sources(millrace-tests PRIVATE model.cpp model_test.cpp view_threads_test.cpp)
target_sources(millrace-thread-tests PRIVATE model.cpp view_threads_test.cpp)
