"""The data that `ctxwatch doctor` reports, and its check of ctxwatch's costs against the client's."""
