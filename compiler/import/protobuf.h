// Reads protocol buffers by the numbers of their fields, so that no schema has to be compiled.
#ifndef AOTC_COMPILER_IMPORT_PROTOBUF_H_
#define AOTC_COMPILER_IMPORT_PROTOBUF_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "compiler/ir/status.h"
#include "protozero/exception.hpp"
#include "protozero/pbf_reader.hpp"

namespace aotc::protobuf {

using protozero::pbf_reader;
using protozero::pbf_wire_type;

// Cases pair a field's number with its wire type, so a field of the wrong type is an unknown one.
constexpr uint32_t Varint(uint32_t field) {
  return protozero::tag_and_type(field, pbf_wire_type::varint);
}
constexpr uint32_t Fixed32(uint32_t field) {
  return protozero::tag_and_type(field, pbf_wire_type::fixed32);
}
constexpr uint32_t Bytes(uint32_t field) {
  return protozero::tag_and_type(field, pbf_wire_type::length_delimited);
}

inline std::string_view ReadView(pbf_reader& reader) {
  const protozero::data_view view = reader.get_view();
  return {view.data(), view.size()};
}

// protozero reports bad bytes by throwing.
template <typename T, typename Read>
absl::StatusOr<T> Parse(std::string_view bytes, std::string_view what, Read read) {
  try {
    return read(bytes);
  } catch (const protozero::end_of_buffer_exception&) {
    return Invalid("the ", what, " ends in the middle of a field: it is truncated or corrupt");
  } catch (const protozero::exception&) {
    return Invalid("the ", what, " is not a valid protocol buffer: it is corrupt");
  }
}

// Calls read(field) for each field. It returns false for one that it leaves unread.
template <typename Read>
void ForEachField(std::string_view bytes, Read read) {
  for (pbf_reader message(bytes.data(), bytes.size()); message.next();) {
    if (!read(message)) message.skip();
  }
}

// These read the field if it is the one with this number.
inline bool Take(pbf_reader& field, uint32_t number, std::string_view& text) {
  if (field.tag_and_type() != Bytes(number)) return false;
  text = ReadView(field);
  return true;
}

inline bool Take(pbf_reader& field, uint32_t number, int64_t& integer) {
  if (field.tag_and_type() != Varint(number)) return false;
  integer = field.get_int64();
  return true;
}

inline bool Take(pbf_reader& field, uint32_t number, std::vector<int64_t>& integers) {
  if (int64_t one = 0; Take(field, number, one)) {
    integers.push_back(one);
    return true;
  }
  if (field.tag_and_type() != Bytes(number)) return false;
  for (const int64_t integer : field.get_packed_int64()) integers.push_back(integer);
  return true;
}

inline bool Take(pbf_reader& field, uint32_t number, std::vector<float>& reals) {
  if (field.tag_and_type() == Fixed32(number)) {
    reals.push_back(field.get_float());
    return true;
  }
  if (field.tag_and_type() != Bytes(number)) return false;
  for (const float real : field.get_packed_float()) reals.push_back(real);
  return true;
}

// The last field with this number.
inline std::string_view Member(std::string_view bytes, uint32_t number) {
  std::string_view member;
  ForEachField(bytes, [&](pbf_reader& field) { return Take(field, number, member); });
  return member;
}

}  // namespace aotc::protobuf

#endif  // AOTC_COMPILER_IMPORT_PROTOBUF_H_
