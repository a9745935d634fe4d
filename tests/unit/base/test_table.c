#include "unit/support/unit.h"

#include "base/table.h"

static void full_table_refuses_or_evicts_the_oldest(void **state)
{
    struct table *table = table_new(2, sizeof(int));
    uint64_t evicted = 0;

    (void)state;
    *(int *)table_add(table, table_key(0, 1)) = 1;
    *(int *)table_add(table, table_key(0, 2)) = 2;
    assert_null(table_add(table, table_key(0, 3)));
    table_make_newest(table, table_find(table, table_key(0, 1)));
    assert_int_equal(*(int *)table_add_evicting(table, table_key(0, 3), &evicted), 0);
    assert_int_equal(evicted, 1);
    assert_null(table_find(table, table_key(0, 2)));
    assert_int_equal(*(int *)table_oldest(table), 1);
    table_free(table);
}

static void random_use_agrees_with_an_array(void **state)
{
    enum { KEYS = 200, CAPACITY = 64 };
    struct table *table = table_new(CAPACITY, sizeof(int));
    int model[KEYS] = {0};
    uint64_t seed = 1;

    (void)state;
    for (int step = 1; step < 20000; step++) {
        const int64_t key = (int64_t)random_below(&seed, KEYS);
        int *value = table_find(table, table_key(key % 7, key));

        assert_int_equal(value ? *value : 0, model[key]);
        if (value) {
            table_remove(table, value);
            model[key] = 0;
        } else if ((value = table_add(table, table_key(key % 7, key)))) {
            *value = model[key] = step;
        } else {
            assert_int_equal(table_count(table), CAPACITY);
        }
    }
    int previous = 0;
    TABLE_FOR_EACH (int, value, table) {
        assert_true(*value > previous);
        previous = *value;
    }
    table_free(table);
}

static void newer_entries_hide_older_ones_as_the_table_grows(void **state)
{
    enum { KEYS = 1000, CAPACITY = 5 * KEYS };
    struct table *table = table_new(CAPACITY, sizeof(int));

    (void)state;
    for (int i = 0; i < CAPACITY; i++)
        *(int *)table_add(table, table_key(0, i % KEYS)) = i;
    for (int i = CAPACITY - 1; i >= 0; i--) {
        int *value = table_find(table, table_key(0, i % KEYS));

        assert_int_equal(*value, i);
        table_remove(table, value);
    }
    table_free(table);
}

static void an_entry_in_use_is_never_evicted(void **state)
{
    struct table *table = table_new(8, sizeof(int));
    int *used = table_add(table, table_key(0, 0));
    uint64_t evicted = 0;

    (void)state;
    for (int key = 1; key < 100; key++) {
        table_add_evicting(table, table_key(0, key), &evicted);
        assert_ptr_equal(table_find(table, table_key(0, 0)), used);
        table_keep(table, used);
    }
    assert_int_equal(evicted, 92);
    table_free(table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(full_table_refuses_or_evicts_the_oldest),
        cmocka_unit_test(random_use_agrees_with_an_array),
        cmocka_unit_test(newer_entries_hide_older_ones_as_the_table_grows),
        cmocka_unit_test(an_entry_in_use_is_never_evicted),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
