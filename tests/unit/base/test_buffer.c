#include "base/buffer.h"
#include "unit/support/unit.h"

static void a_recycled_buffer_gives_back_what_a_burst_took(void **state)
{
    static const uint8_t burst[1024 * 1024];
    struct buffer buffer = {.limit = sizeof burst};

    (void)state;
    assert_true(buffer_append(&buffer, burst, sizeof burst));
    buffer_recycle(&buffer);
    assert_true(buffer.size == 0 && buffer.capacity == sizeof burst);
    assert_true(buffer_append(&buffer, burst, 100));
    buffer_recycle(&buffer);
    assert_int_equal(buffer.capacity, 0);
    assert_true(buffer_append(&buffer, burst, 100));
    buffer_recycle(&buffer);
    assert_true(buffer.size == 0 && buffer.capacity >= 100);
    buffer_done(&buffer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_recycled_buffer_gives_back_what_a_burst_took)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
