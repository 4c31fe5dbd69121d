AOTC ?= aotc
OUT ?= build
TARGET ?= aarch64
CC = aarch64-linux-gnu-gcc
CXX = aarch64-linux-gnu-g++

.DEFAULT_GOAL = $(OUT)/$(TARGET)/classify
include $(OUT)/$(TARGET)/digits.mk

$(OUT)/$(TARGET)/digits.mk: ../digits.tflite
	$(AOTC) $< --target $(TARGET) -o $(@D)
	touch $@

$(OUT)/$(TARGET)/classify: ../classify.cc $(DIGITS_OBJECTS)
	$(CXX) -O2 -static -Wl,--gc-sections -I$(DIGITS_DIR) $^ -o $@

.PHONY: run
run: $(OUT)/$(TARGET)/classify
	qemu-aarch64 -cpu max $< < ../seven.txt
