// A key, between Python's types and the library's form.
#include "binding.h"

// Each puts every string of that many digits after the prefix.
// clang-format off
#define ONE(p) p "0" p "1" p "2" p "3" p "4" p "5" p "6" p "7" p "8" p "9"
#define TWO(p) ONE(p "0") ONE(p "1") ONE(p "2") ONE(p "3") ONE(p "4") \
               ONE(p "5") ONE(p "6") ONE(p "7") ONE(p "8") ONE(p "9")
#define THREE(p) TWO(p "0") TWO(p "1") TWO(p "2") TWO(p "3") TWO(p "4") \
                 TWO(p "5") TWO(p "6") TWO(p "7") TWO(p "8") TWO(p "9")
const char hrpy_four_digits[] = THREE("0") THREE("1") THREE("2") THREE("3") THREE("4")
                                THREE("5") THREE("6") THREE("7") THREE("8") THREE("9");
// clang-format on

// True is an int, but prints as a word. Whichever we chose, some callers would expect the other.
static bool is_int(PyObject *object) {
    return PyLong_CheckExact(object) || (PyLong_Check(object) && !PyBool_Check(object));
}

static bool view_int(PyObject *number, hashring_key *key, hrpy_digits *digits) {
    int overflow;
    long long value = PyLong_AsLongLongAndOverflow(number, &overflow);
    uint64_t bits = (uint64_t)value;
    if (overflow) {
        // Comparing, unlike converting, has no exception to make and clear.
        bits = PyLong_AsUnsignedLongLongMask(number);
        PyObject *low = PyLong_FromUnsignedLongLong(bits);
        bool fits =
            low && PyLong_CheckExact(number) && PyObject_RichCompareBool(low, number, Py_EQ) > 0;
        Py_XDECREF(low);
        if (!fits) {
            return false;
        }
    }
    *key = hrpy_decimal(bits, !overflow, digits);
    return true;
}

bool hrpy_view_other_key(PyObject *object, hashring_key *key, hrpy_digits *digits) {
    if (PyBytes_CheckExact(object) || (!PyLong_CheckExact(object) && PyBytes_Check(object))) {
        char *data;
        Py_ssize_t length;
        PyBytes_AsStringAndSize(object, &data, &length);
        *key = (hashring_key){data, (size_t)length};
        return true;
    }
    return is_int(object) ? view_int(object, key, digits)
                          : PyUnicode_Check(object) && hrpy_view_str(object, key);
}

static PyObject *decimal_text(PyObject *number) {
    PyObject *text = PyNumber_ToBase(number, 10);
    if (text || !PyErr_ExceptionMatches(PyExc_ValueError)) {
        return text;
    }
    // A Decimal has no limit on its digits, so that a key is valid however Python was started.
    PyErr_Clear();
    PyObject *decimal = hrpy_call_module("decimal", "Decimal", "(O)", number);
    text = decimal ? PyObject_Str(decimal) : NULL;
    Py_XDECREF(decimal);
    return text;
}

// Without a GIL, borrowing its buffer would make another thread's resize fail with BufferError.
static PyObject *copy_bytearray(PyObject *array) {
    PyObject *copy;
#ifdef Py_GIL_DISABLED
    Py_BEGIN_CRITICAL_SECTION(array);
#endif
    copy = PyBytes_FromStringAndSize(PyByteArray_AsString(array), PyByteArray_Size(array));
#ifdef Py_GIL_DISABLED
    Py_END_CRITICAL_SECTION();
#endif
    return copy;
}

// Before version 2.3, NumPy lets one pass for an integer.
static bool is_numpy_bool(PyObject *object) {
    Py_buffer view;
    if (!PyObject_CheckBuffer(object) || PyObject_GetBuffer(object, &view, PyBUF_RECORDS_RO) < 0) {
        PyErr_Clear();
        return false;
    }
    bool is_bool = view.format && strcmp(view.format, "?") == 0;
    PyBuffer_Release(&view);
    return is_bool;
}

PyObject *hrpy_plain_key(PyObject *object) {
    if (PyUnicode_Check(object) || PyBytes_Check(object)) {
        return Py_NewRef(object);
    }
    // These two are copied, so that no other code can change the key.
    if (PyByteArray_Check(object)) {
        return copy_bytearray(object);
    }
    if (PyMemoryView_Check(object)) {
        return PyBytes_FromObject(object);
    }
    const char *requirement = "a key must be a str, int, bytes, bytearray or memoryview";
    if (!PyIndex_Check(object) || PyBool_Check(object)) {
        return hrpy_wrong_type(requirement, object);
    }
    PyObject *number = PyNumber_Index(object);
    hashring_key key;
    hrpy_digits digits;
    if (!number || view_int(number, &key, &digits)) {
        if (number && key.length == 1 && is_numpy_bool(object)) {
            Py_DECREF(number);
            return hrpy_wrong_type(requirement, object);
        }
        return number;
    }
    PyObject *text = PyErr_Occurred() ? NULL : decimal_text(number);
    Py_DECREF(number);
    return text;
}

bool hrpy_convert_key(PyObject *object, hrpy_key *key) {
    key->converted = PyErr_Occurred() ? NULL : hrpy_plain_key(object);
    if (key->converted && !hrpy_view_key(key->converted, &key->bytes, &key->digits)) {
        Py_CLEAR(key->converted);
    }
    return key->converted != NULL;
}

PyObject *hrpy_key_object(hashring_key key) {
    PyObject *text = PyUnicode_DecodeUTF8(key.data, (Py_ssize_t)key.length, NULL);
    if (text || !PyErr_ExceptionMatches(PyExc_UnicodeDecodeError)) {
        return text;
    }
    PyErr_Clear();
    return PyBytes_FromStringAndSize(key.data, (Py_ssize_t)key.length);
}
