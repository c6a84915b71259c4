/* A fan's own firmware on an ATmega328P. Between its control steps it answers `enmhw verify`. */
#include <avr/interrupt.h>
#include <avr/io.h>

#include "fan.h"
#include "harness.h"

enum { PERIOD_MICROS = 20000 };

/* A request has up to 63 bytes, which must not be lost while the application is busy. */
static volatile uint8_t received[64], head, tail;

ISR(USART_RX_vect)
{
    received[head++ % sizeof received] = UDR0;
}

uint32_t board_micros(void)
{
    static uint32_t ticks;
    ticks += (uint16_t)(TCNT1 - (uint16_t)ticks);
    return 4 * ticks;
}

static void answer_verify(void)
{
    static harness_t harness;
    if (head == tail) return;
    harness_reply_t reply = harness_feed(&harness, received[tail++ % sizeof received]);
    while (reply.length--) {
        loop_until_bit_is_set(UCSR0A, UDRE0);
        UDR0 = *reply.bytes++;
    }
}

static int16_t read_analog(uint8_t pin)
{
    ADMUX = _BV(REFS0) | pin;
    ADCSRA |= _BV(ADSC);
    loop_until_bit_is_clear(ADCSRA, ADSC);
    return (int16_t)ADC;
}

static void control(fan_state_t *state)
{
    fan_input_t sensors[FAN_INPUTS] = {read_analog(0), 4 * read_analog(1), 20 * read_analog(2)};
    fan_output_t duty[FAN_OUTPUTS];
    fan_step(state, sensors, duty);
    OCR0A = duty[0];
}

int main(void)
{
    UCSR0A = _BV(U2X0), UBRR0 = 16, UCSR0B = _BV(RXEN0) | _BV(TXEN0) | _BV(RXCIE0); /* 115200 baud */
    TCCR1B = _BV(CS11) | _BV(CS10);                                                 /* a tick each 4 µs */
    DDRD = _BV(PD6), TCCR0A = _BV(COM0A1) | _BV(WGM00), TCCR0B = _BV(CS00);         /* PWM on pin 6 */
    ADCSRA = _BV(ADEN) | _BV(ADPS2) | _BV(ADPS1) | _BV(ADPS0);
    sei();

    fan_state_t state;
    fan_reset(&state);
    for (uint32_t last = 0;;) {
        answer_verify();
        if (board_micros() - last < PERIOD_MICROS) continue;
        last += PERIOD_MICROS;
        control(&state);
    }
}
