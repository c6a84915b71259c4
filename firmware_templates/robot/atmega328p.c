/* An Uno or Nano with analog sensors on A0 to A5, and a dual H-bridge. */
#include <avr/interrupt.h>
#include <avr/io.h>
#include <avr/wdt.h>

#include "board.h"
#include "robot.h"

enum { ANALOG_INPUTS = 6, NO_PIN = 0 };

static const struct {
    uint8_t pwm, forward, backward;
} bridges[2] = {ROBOT_BRIDGES};

static uint8_t bit_of(uint8_t pin)
{
    return (uint8_t)(1 << (pin & 7));
}

static void set_pin(uint8_t pin, bool high)
{
    volatile uint8_t *port = pin < 8 ? &PORTD : &PORTB;
    if (pin != NO_PIN) *port = high ? *port | bit_of(pin) : *port & ~bit_of(pin);
}

static void start_output(uint8_t pin)
{
    set_pin(pin, false);
    if (pin != NO_PIN) *(pin < 8 ? &DDRD : &DDRB) |= bit_of(pin);
}

static void set_duty(uint8_t pin, uint8_t duty)
{
    if (pin == 6) OCR0A = duty, TCCR0A |= _BV(COM0A1);
    if (pin == 5) OCR0B = duty, TCCR0A |= _BV(COM0B1);
    if (pin == 11) OCR2A = duty, TCCR2A |= _BV(COM2A1);
    if (pin == 3) OCR2B = duty, TCCR2A |= _BV(COM2B1);
    /* Fast PWM would leave a spike at a duty of 0, so the pin is then taken off the timer. */
    if (pin == 9) OCR1A = duty, TCCR1A = duty ? TCCR1A | _BV(COM1A1) : TCCR1A & ~_BV(COM1A1);
    if (pin == 10) OCR1B = duty, TCCR1A = duty ? TCCR1A | _BV(COM1B1) : TCCR1A & ~_BV(COM1B1);
}

/* Timer 1 gives pins 9 and 10 their PWM, so it turns too quickly for the board's own clock to follow. */
static volatile uint32_t turns;

ISR(TIMER1_OVF_vect)
{
    turns++;
}

uint32_t board_micros(void)
{
    cli();
    uint8_t ticks = (uint8_t)TCNT1;
    bool just_turned = bit_is_set(TIFR1, TOV1) && ticks < 255;
    uint32_t all = (turns + just_turned) << 8 | ticks;
    sei();
    return all * (64000000UL / F_CPU);
}

void robot_start(void)
{
    for (uint8_t channel = 0; channel < 2; channel++) {
        start_output(bridges[channel].pwm);
        start_output(bridges[channel].forward);
        start_output(bridges[channel].backward);
    }
    start_output(ROBOT_LED);
    set_pin(ROBOT_BUTTON, true); /* its pull-up */

    /* Phase-correct PWM at 490 Hz, in which a duty of 0 leaves not even a spike. */
    TCCR0A = _BV(WGM00);
    TCCR0B = _BV(CS01) | _BV(CS00);
    TCCR2A = _BV(WGM20);
    TCCR2B = _BV(CS22);

    /* Fast PWM at 977 Hz, which counts only upward, and so can tell the time. */
    TCCR1B = 0;
    TCNT1 = 0;
    TCCR1A = _BV(WGM10);
    TCCR1B = _BV(WGM12) | _BV(CS11) | _BV(CS10);
    TIMSK1 = _BV(TOIE1);
    sei();

    PORTC = (1 << ANALOG_INPUTS) - 1; /* with pull-ups, a loose wire reads 1023 and not whatever is near */
    ADCSRA = _BV(ADEN) | _BV(ADPS2) | _BV(ADPS1) | _BV(ADPS0);
}

uint8_t robot_read(char command, int16_t *readings)
{
    if (command != 'N') return 0;
    for (uint8_t channel = 0; channel < ANALOG_INPUTS; channel++) {
        ADMUX = _BV(REFS0) | channel;
        ADCSRA |= _BV(ADSC);
        loop_until_bit_is_clear(ADCSRA, ADSC); /* the watchdog covers a conversion that never ends */
        readings[channel] = (int16_t)ADC;
    }
    return ANALOG_INPUTS;
}

bool robot_drive(int16_t first, int16_t second)
{
    for (uint8_t channel = 0; channel < 2; channel++) {
        int16_t speed = channel ? second : first;
        set_pin(bridges[channel].forward, speed > 0);
        set_pin(bridges[channel].backward, speed < 0);
        set_duty(bridges[channel].pwm, (uint8_t)(speed < 0 ? -speed : speed));
    }
    return true;
}

bool robot_button(void)
{
    return ROBOT_BUTTON && !((ROBOT_BUTTON < 8 ? PIND : PINB) & bit_of(ROBOT_BUTTON));
}

void robot_show(bool armed)
{
    set_pin(ROBOT_LED, armed);
}

void robot_nap(void) {}

/* A reset turns every pin into an input. */
void robot_watch(bool moving)
{
    if (!moving) wdt_disable();
    else if (bit_is_set(WDTCSR, WDE)) wdt_reset();
    else wdt_enable(WDTO_250MS);
}
