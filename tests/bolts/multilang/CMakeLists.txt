# The children need pystorm, which scripts/test installs into this environment.
set(cache_home $ENV{XDG_CACHE_HOME})
if(NOT cache_home)
  set(cache_home $ENV{HOME}/.cache)
endif()
set(FULGUR_TEST_PYTHON ${cache_home}/fulgur/venv/bin/python CACHE FILEPATH "A Python that has pystorm")

add_executable(served-bolts served_bolts.cpp)
target_link_libraries(served-bolts PRIVATE fulgur::multilang)
target_compile_options(served-bolts PRIVATE -O0)
fulgur_warnings(served-bolts)

fulgur_test(multilang-tests
            SOURCES shell_bolt_test.cpp shell_direct_test.cpp shell_faults_test.cpp shell_spout_test.cpp serve_test.cpp
                    ../../kafka/support/process.cpp
            LINKS fulgur::multilang)
set_target_properties(multilang-tests PROPERTIES UNITY_BUILD ON)
add_dependencies(multilang-tests served-bolts)
target_compile_definitions(multilang-tests PRIVATE
                           PYTHON="${FULGUR_TEST_PYTHON}" CHILDREN="${CMAKE_CURRENT_SOURCE_DIR}/children.py"
                           SERVED_BOLTS="$<TARGET_FILE:served-bolts>")

if(TARGET python-words)
  add_dependencies(multilang-tests python-words)
  target_compile_definitions(multilang-tests PRIVATE PYTHON_WORDS="$<TARGET_FILE:python-words>"
                             SPLIT_SCRIPT="${PROJECT_SOURCE_DIR}/examples/multilang/split_words.py")
endif()

if(TARGET kafka-tests AND TARGET split-words)
  target_sources(kafka-tests PRIVATE storm_test.cpp)
  add_dependencies(kafka-tests split-words)
  target_compile_definitions(kafka-tests PRIVATE SPLIT_WORDS="$<TARGET_FILE:split-words>"
                             RUN_ON_STORM="${PROJECT_SOURCE_DIR}/examples/multilang/run-on-storm")
endif()
