AOTC ?= aotc
OUT ?= build
CC = arm-none-eabi-gcc
CXX = arm-none-eabi-g++

.DEFAULT_GOAL = $(OUT)/firmware.elf
include $(OUT)/digits/digits.mk

$(OUT)/digits/digits.mk: ../digits.tflite
	$(AOTC) $< --target cortex-m4 --ram-limit 4K --weights-section .model_weights -o $(@D)
	touch $@

$(OUT)/firmware.elf: main.c startup.c $(DIGITS_OBJECTS) firmware.ld board.h
	$(CC) $(DIGITS_FLAGS) -I$(DIGITS_DIR) -nostartfiles -T firmware.ld -Wl,--gc-sections \
	  $(filter %.c %.o,$^) -o $@

.PHONY: run
run: $(OUT)/firmware.elf
	qemu-system-arm -M mps2-an386 -display none -monitor none -serial none -nic none -semihosting -kernel $<
