%% Processes and messages.
-module(survey_processes).
-compile([export_all, nowarn_export_all]).
-type work() :: fun(() -> term()).

%% erlang:spawn_monitor/1 for 500 processes that end at once.
-spec spawn_and_exit() -> work().
spawn_and_exit() ->
    fun() ->
        Monitors = [element(2, spawn_monitor(fun() -> ok end)) || _ <- lists:seq(1, 500)],
        [normal = receive {'DOWN', M, _, _, Reason} -> Reason end || M <- Monitors]
    end.

%% erlang:send/2 of a small message to another process and back, 500 times.
-spec ping_pong() -> work().
ping_pong() ->
    Echo = spawn_link(fun echo/0),
    fun() -> [N = ask(Echo, N) || N <- lists:seq(1, 500)] end.

%% erlang:send/2 of a list of 2,000 maps to another process and back.
-spec send_large() -> work().
send_large() ->
    Echo = spawn_link(fun echo/0),
    Rows = [#{id => N, name => integer_to_binary(N)} || N <- lists:seq(1, 2000)],
    fun() -> [#{id := 1} | _] = ask(Echo, Rows) end.

%% erlang:monitor/2 and a receive of its reference, with 10,000 other messages waiting.
-spec receive_with_full_mailbox() -> work().
receive_with_full_mailbox() ->
    Echo = spawn_link(fun echo/0),
    [self() ! {waiting, N} || N <- lists:seq(1, 10000)],
    Call = fun() ->
        Monitor = monitor(process, Echo),
        Echo ! {self(), Monitor},
        receive {Echo, Monitor} -> demonitor(Monitor, [flush]) end
    end,
    fun() -> [true = Call() || _ <- lists:seq(1, 200)] end.

%% erlang:process_info/2 of the mailbox and the memory of 1,000 idle processes.
-spec inspect_idle() -> work().
inspect_idle() ->
    Pids = [spawn_link(fun echo/0) || _ <- lists:seq(1, 1000)],
    fun() -> [[{_, 0}, _] = process_info(Pid, [message_queue_len, memory]) || Pid <- Pids] end.

%% erlang:garbage_collect/0 of a heap that holds 10,000 maps.
-spec collect_garbage() -> work().
collect_garbage() ->
    Rows = [#{id => N, tags => [N, {N}]} || N <- lists:seq(1, 10000)],
    fun() -> true = garbage_collect(), #{id := 1} = hd(Rows) end.

%% A new process whose heap grows until it holds 10,000 maps.
-spec grow_heap() -> work().
grow_heap() ->
    Rows = fun() -> [#{id => N, tags => [N, {N}]} || N <- lists:seq(1, 10000)] end,
    fun() -> 10000 = in_new_process(fun() -> length(Rows()) end) end.

%% A new process that makes 2,000 short lists and keeps none, so that its heap stays small.
-spec make_garbage() -> work().
make_garbage() ->
    Make = fun Make(0) -> done; Make(N) -> [1 | _] = lists:seq(1, 20), Make(N - 1) end,
    fun() -> done = in_new_process(fun() -> Make(2000) end) end.

%% With a heap of the default size. Its last collection makes that heap count as memory.
-spec in_new_process(fun(() -> Result)) -> Result.
in_new_process(Work) ->
    {_, Monitor} = spawn_monitor(fun() -> Result = Work(), garbage_collect(), exit(Result) end),
    receive {'DOWN', Monitor, _, _, Result} -> Result end.

-spec ask(pid(), term()) -> term().
ask(Echo, Message) ->
    Echo ! {self(), Message},
    receive {Echo, Reply} -> Reply end.

-spec echo() -> no_return().
echo() ->
    receive {From, Message} -> From ! {self(), Message} end,
    echo().
