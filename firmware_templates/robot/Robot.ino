// The whole firmware of a robot, as `enmhw flash --robot` builds it. Upload it to an Uno or a Nano.
//
// It boots with the motors off. Press and release the button to start, and press it again to stop.
// In the serial monitor, at 115200 baud, the line ARM starts it and any other stops it.
//
// There is no setup() or loop() here: robot_main.c has the loop, and robot_layout.h the pins.
// To write a sketch of your own around the controller, start from the example Step.

#ifndef __AVR_ATmega328P__
#error "This sketch is for an ATmega328P: choose Arduino Uno or Arduino Nano under Tools > Board."
#endif
