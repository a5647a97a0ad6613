"""From a URL or path to verified bytes: HTTP, mirrors, object stores, archives and compression."""
