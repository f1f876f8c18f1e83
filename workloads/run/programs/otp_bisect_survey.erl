%% Times the survey's benchmarks, each in a process of its own. The other end of the two pipes is
%% survey.py, which gets one line in answer to each order. Times are nanoseconds.
-module(otp_bisect_survey).
-export([main/0]).

-define(ORDER_BYTES, 128).

-spec main() -> no_return().
main() ->
    Folder = os:getenv("OTP_BISECT_CONTROL"),
    {ok, Orders} = file:open(filename:join(Folder, "orders"), [read, raw, binary]),
    {ok, Replies} = file:open(filename:join(Folder, "replies"), [write, raw, binary]),
    %% The user's flags may give it several, which would only get in each other's way on one core.
    _ = erlang:system_flag(schedulers_online, 1),
    _ = erlang:system_flag(scheduler_wall_time, true),
    serve(Orders, Replies, [ready], none).

-spec serve(file:io_device(), file:io_device(), [term()], pid() | none) -> no_return().
serve(Orders, Replies, Reply, Worker) ->
    ok = file:write(Replies, iolist_to_binary([[io_lib:format("~w ", [W]) || W <- Reply], $\n])),
    {ok, Order} = file:read(Orders, ?ORDER_BYTES),
    case string:lexemes(binary_to_list(Order), " ") of
        ["prepare", Module, Name, Heap] ->
            Parent = self(),
            Work = fun() -> work(Parent, list_to_atom(Module), list_to_atom(Name)) end,
            {New, _} = spawn_opt(Work, [monitor, {min_heap_size, list_to_integer(Heap)}]),
            serve(Orders, Replies, reply(New), New);
        ["turn", Time] ->
            Worker ! {?MODULE, list_to_integer(Time)},
            serve(Orders, Replies, reply(Worker), Worker);
        ["stop"] ->
            stop(Worker),
            serve(Orders, Replies, [stopped], none)
    end.

-spec reply(pid()) -> [term()].
reply(Worker) ->
    receive
        {Worker, Reply} ->
            Reply;
        {'DOWN', _, _, Worker, Reason} ->
            io:format("~tP~n", [Reason, 40]),
            halt(1)
    end.

%% Its tables, sockets, timers and linked processes go with it.
-spec stop(pid()) -> ok.
stop(Worker) ->
    Linked = [Pid || {links, Links} <- [process_info(Worker, links)], Pid <- Links, is_pid(Pid)],
    Monitors = [monitor(process, Pid) || Pid <- Linked],
    exit(Worker, shutdown),
    receive {'DOWN', _, _, Worker, _} -> ok end,
    lists:foreach(fun(Monitor) -> receive {'DOWN', Monitor, _, _, _} -> ok end end, Monitors).

-spec work(pid(), module(), atom()) -> no_return().
work(Parent, Module, Name) ->
    try
        Work = Module:Name(),
        _ = Work(),
        {Work, otp_bisect_measure:memory_of(Work)}
    of
        {Ready, Bytes} ->
            %% As before the later calls of otp_bisect_call: the set-up's data becomes old.
            _ = [garbage_collect(self(), [{type, Type}]) || Type <- [major, minor]],
            Parent ! {self(), [memory, Bytes]},
            take_turns(Parent, Ready)
    catch
        error:undef:Stack ->
            [{Missing, Function, _, _} | _] = Stack,
            Parent ! {self(), [undefined, Missing, Function]}
    end.

-spec take_turns(pid(), fun(() -> term())) -> no_return().
take_turns(Parent, Work) ->
    Time = receive {?MODULE, Given} -> Given end,
    {ActiveBefore, TotalBefore} = scheduler_time(),
    Began = erlang:monotonic_time(nanosecond),
    Calls = calls(Work, Began + Time, 1),
    otp_bisect_measure:await_idle(),
    Ended = erlang:monotonic_time(nanosecond),
    {Active, Total} = scheduler_time(),
    Busy = (Ended - Began) * (Active - ActiveBefore) div max(Total - TotalBefore, 1),
    Parent ! {self(), [Calls, Ended - Began, Busy]},
    take_turns(Parent, Work).

-spec calls(fun(() -> term()), integer(), pos_integer()) -> pos_integer().
calls(Work, Until, Calls) ->
    _ = Work(),
    case erlang:monotonic_time(nanosecond) >= Until of
        true -> Calls;
        false -> calls(Work, Until, Calls + 1)
    end.

%% Of the first scheduler. It is active while it waits for a core, and not while it has no work.
-spec scheduler_time() -> {integer(), integer()}.
scheduler_time() ->
    {1, Active, Total} = lists:keyfind(1, 1, erlang:statistics(scheduler_wall_time)),
    {Active, Total}.
