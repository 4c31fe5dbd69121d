# aotc_add_library(NAME MODEL file [TARGET target] [RAM_LIMIT size] [FLASH_LIMIT size]
#                  [TUNING file] [QUANTIZATION file] [EXTERNAL_DATA file...] [FLAGS ...])
#
# Defines the static library NAME, whose header is NAME.h. aotc runs while CMake configures, because
# only then are the sources known; CMake configures again when the model or aotc changes.
# EXTERNAL_DATA adds the files that hold an ONNX model's weights to those that it watches.
# TARGET defaults to the baseline of CMAKE_SYSTEM_PROCESSOR. On ARMv7 that has no NEON.

find_program(AOTC_EXECUTABLE aotc HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../bin"
             NO_CMAKE_FIND_ROOT_PATH DOC "The aotc model compiler")

function(_aotc_default_target result)
  string(TOLOWER "${CMAKE_SYSTEM_PROCESSOR}" processor)
  if(processor MATCHES "^(x86_64|amd64)$")
    set(${result} x86-64 PARENT_SCOPE)
  elseif(processor MATCHES "^(aarch64|arm64)$")
    set(${result} aarch64 PARENT_SCOPE)
  elseif(processor MATCHES "^(cortex-(m0plus|m3|m4|m7|m33|m55|m85|a53|a55|a76)|rv32imc)$")
    set(${result} ${processor} PARENT_SCOPE)
  else()
    message(STATUS "aotc: using portable code for \"${processor}\"; TARGET may give faster code")
    set(${result} scalar PARENT_SCOPE)
  endif()
endfunction()

# The project's compiler, with which aotc measures the code for FLASH_LIMIT.
function(_aotc_compiler language result)
  set(command "")
  if(CMAKE_${language}_COMPILER_LOADED)
    string(TOUPPER "${CMAKE_BUILD_TYPE}" config)
    get_directory_property(options COMPILE_OPTIONS)
    string(GENEX_STRIP "${options}" options)
    list(FILTER options INCLUDE REGEX "^-[mO]")
    string(JOIN " " flags "${CMAKE_${language}_COMPILER_ARG1}" "${CMAKE_${language}_FLAGS}"
           "${CMAKE_${language}_FLAGS_${config}}" ${options})
    # aotc knows only double quotes, and the flags may use any quoting of the shell.
    separate_arguments(flags NATIVE_COMMAND "${flags}")
    foreach(word "${CMAKE_${language}_COMPILER}" ${flags})
      string(REPLACE "\"" "\\\"" word "${word}")
      string(APPEND command "\"${word}\" ")
    endforeach()
    if(CMAKE_${language}_COMPILER_TARGET)
      string(APPEND command " --target=${CMAKE_${language}_COMPILER_TARGET}")
    endif()
  endif()
  set(${result} "${command}" PARENT_SCOPE)
endfunction()

function(aotc_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "MODEL;TARGET;RAM_LIMIT;FLASH_LIMIT;TUNING;QUANTIZATION"
                        "EXTERNAL_DATA;FLAGS")
  if(NOT arg_MODEL OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: aotc_add_library(NAME MODEL file [TARGET target] "
                        "[RAM_LIMIT size] [FLASH_LIMIT size] [TUNING file] "
                        "[QUANTIZATION file] [EXTERNAL_DATA file...] [FLAGS ...])")
  endif()
  if(NOT AOTC_EXECUTABLE)
    message(FATAL_ERROR "cannot find aotc: put it on PATH or set AOTC_EXECUTABLE")
  endif()
  if(NOT arg_TARGET)
    _aotc_default_target(arg_TARGET)
  endif()
  if(DEFINED arg_RAM_LIMIT)
    list(APPEND arg_FLAGS --ram-limit ${arg_RAM_LIMIT})
  endif()
  if(DEFINED arg_FLASH_LIMIT)
    list(APPEND arg_FLAGS --flash-limit ${arg_FLASH_LIMIT})
  endif()
  foreach(keyword TUNING QUANTIZATION)
    if(DEFINED arg_${keyword})
      get_filename_component(file "${arg_${keyword}}" ABSOLUTE)
      string(TOLOWER "--${keyword}" flag)
      list(APPEND arg_FLAGS ${flag} "${file}")
      set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
    endif()
  endforeach()

  foreach(file IN LISTS arg_EXTERNAL_DATA)
    get_filename_component(file "${file}" ABSOLUTE)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
  endforeach()

  get_filename_component(model "${arg_MODEL}" ABSOLUTE)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.aotc")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${model}" "${AOTC_EXECUTABLE}")
  _aotc_compiler(C cc)
  _aotc_compiler(CXX cxx)
  execute_process(
    COMMAND "${CMAKE_COMMAND}" -E env "CC=${cc}" "CXX=${cxx}"
            "${AOTC_EXECUTABLE}" compile "${model}" --name "${name}" --target "${arg_TARGET}"
            -o "${folder}" ${arg_FLAGS}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "aotc could not compile ${model}")
  endif()
  add_subdirectory("${folder}" "${folder}.build")
endfunction()
