/* An ATmega with USART0 and Timer1. The board gives BOARD_BAUD and F_CPU. */
#include <avr/io.h>
#include <avr/wdt.h>

#include "board.h"

#define MICROS_PER_TICK (64000000UL / F_CPU)

void board_start(void)
{
    /* Some bootloaders leave the watchdog running. */
    MCUSR = 0;
    wdt_disable();

    /* Double speed, without which 115200 baud is 3.5% off at 16 MHz. */
    UCSR0A = _BV(U2X0);
    UBRR0 = (F_CPU / 4 / BOARD_BAUD - 1) / 2;
    UCSR0C = _BV(UCSZ01) | _BV(UCSZ00);
    UCSR0B = _BV(RXEN0) | _BV(TXEN0);

    TCCR1A = 0;
    TCCR1B = _BV(CS11) | _BV(CS10); /* the clock over 64 */
}

int16_t board_read(void)
{
    return bit_is_set(UCSR0A, RXC0) ? UDR0 : -1;
}

void board_idle(void) {}

void board_write(uint8_t byte)
{
    loop_until_bit_is_set(UCSR0A, UDRE0);
    UDR0 = byte;
}

/* Right for calls less than one turn of the timer apart: 262 ms at 16 MHz. A robot has its own. */
__attribute__((weak)) uint32_t board_micros(void)
{
    static uint32_t ticks;
    ticks += (uint16_t)(TCNT1 - (uint16_t)ticks);
    return ticks * MICROS_PER_TICK;
}
