# Every target installs what it needs: Debian packages (through sudo, unless you are root), a
# virtual environment in .venv, and a base image for the containers.

PYTHON ?= python3
BIN := .venv/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

PULLED_BASE := docker.io/library/debian:bookworm-slim
export OTP_BISECT_BASE_IMAGE ?= otp-bisect-base:bookworm

DEMO_PACKAGES := bpftrace git linux-perf procps python3-venv strace sysstat
TEST_PACKAGES := $(DEMO_PACKAGES) autoconf2.69 ccache chromium g++ gcc hyperfine libncurses-dev \
	libssl-dev m4 openssh-client openssl podman rebar3 sudo wrk xz-utils

.PHONY: demo test test-quick test-full lint demo-setup test-setup base-image tracefs clean

demo: demo-setup
	$(BIN)/otp-bisect run 21.3 22.3.4 --prebuilt $(if $(SUDO),--probe-access sudo)

test-quick: .venv/dev
	$(BIN)/pytest -m 'not real and not slow'

# Most tests keep one core busy, and so run two at a time.
test: test-setup
	$(BIN)/pytest -m 'not slow and not alone' -n 2 --dist loadfile
	$(BIN)/pytest -m 'not slow and alone'

test-full: test-setup
	$(BIN)/pytest

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	.ci/typecheck

define install_packages
	@missing=$$(for package in $(1); do \
	  dpkg-query -Wf '$${db:Status-Status}' $$package 2>/dev/null | grep -qx installed || echo $$package; \
	done); \
	if [ -n "$$missing" ] && command -v apt-get >/dev/null; then \
	  echo "Installing" $$missing; \
	  $(SUDO) apt-get update -qq && \
	  $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends $$missing >/dev/null; \
	fi
endef

demo-setup:
	$(call install_packages,$(DEMO_PACKAGES))
	@$(MAKE) --no-print-directory -j3 .venv/tool base-image tracefs

test-setup:
	$(call install_packages,$(TEST_PACKAGES))
	@$(MAKE) --no-print-directory -j3 .venv/dev base-image tracefs

.venv/tool: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/dev: .venv/tool
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@

# Debian's own image where a registry answers, else one made with debootstrap.
base-image:
	@docker info >/dev/null 2>&1 || exit 0; \
	docker image inspect $(OTP_BISECT_BASE_IMAGE) >/dev/null 2>&1 || \
	{ timeout 120 docker pull --quiet $(PULLED_BASE) 2>/dev/null && docker tag $(PULLED_BASE) $(OTP_BISECT_BASE_IMAGE); } || \
	$(MAKE) --no-print-directory debootstrap

.PHONY: debootstrap
debootstrap:
	$(call install_packages,debootstrap)
	@echo "No image registry answers; making $(OTP_BISECT_BASE_IMAGE) with debootstrap"
	@root=$$(mktemp -d) && trap '$(SUDO) rm -rf --one-file-system "$$root"' EXIT && chmod 755 "$$root" && \
	$(SUDO) debootstrap --variant=minbase bookworm "$$root" $(DEBIAN_MIRROR) >/dev/null && \
	$(SUDO) tar -C "$$root" --exclude='./var/cache/apt/archives/*.deb' -c . | docker import - $(OTP_BISECT_BASE_IMAGE)

# bpftrace and perf find the kernel's tracepoints there.
tracefs:
	@mountpoint -q /sys/kernel/tracing || $(SUDO) mount -t tracefs tracefs /sys/kernel/tracing || true

clean:
	rm -rf .venv build *.egg-info .hypothesis .mypy_cache .pytest_cache .ruff_cache
