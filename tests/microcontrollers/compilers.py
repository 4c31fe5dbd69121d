"""Values for $CXX that reach other code than the default compiler does."""

CLANG = "clang++ --target=arm-none-eabi -fshort-enums -isystem /usr/include/newlib"
NO_HELIUM_FLOAT = "arm-none-eabi-g++ -mcpu=cortex-m55+nomve.fp"
