cmake_minimum_required(VERSION 3.16)
project(classify CXX)

set(DIGITS_DIR "" CACHE PATH "The folder that aotc wrote for digits.tflite")
add_subdirectory("${DIGITS_DIR}" digits)

add_executable(classify classify.cc)
target_compile_features(classify PRIVATE cxx_std_17)
target_link_libraries(classify PRIVATE digits)
